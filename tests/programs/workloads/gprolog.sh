# GNU Prolog, whose built-in predicates are compiled to machine code that keeps continuations in registers.
# toolchain: GNU Prolog
# debian: gprolog
# files: /usr/bin/gprolog

train() {
  gprolog --init-goal 'findall(P, permutation([1,2,3,4,5,6,7,8], P), All), msort(All, S), nth(999, S, X), write(X), nl, halt'
}

beyond() {
  cat >work.pl <<'END'
safe([]).
safe([Q|Qs]) :- apart(Q, Qs, 1), safe(Qs).
apart(_, [], _).
apart(Q, [R|Rs], D) :- Q #\= R, Q #\= R + D, Q + D #\= R, E is D + 1, apart(Q, Rs, E).
main :- length(Qs, 18), fd_domain(Qs, 1, 18), safe(Qs), fd_labeling(Qs), write(Qs), nl,
  forall(member(G, [_ is 1 // 0, atom_length(_, _), missing]), catch(G, error(E, _), (write(E), nl))).
END
  gprolog --init-goal 'consult(work), main, halt' | grep -v compil
}
