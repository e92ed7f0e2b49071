# SWI-Prolog, with threaded code, threads and three collectors.
# toolchain: gcc
# debian: swi-prolog-core
# files: $LIB/libswipl.so.9

train() {
  swipl -g 'numlist(1, 8, L), findall(P, permutation(L, P), All), msort(All, S), nth1(999, S, X), print(X), nl' -t halt
}

beyond() {
  cat >work.pl <<'END'
:- table fibonacci/2.
fibonacci(N, F) :- ( N < 2 -> F = N ; A is N - 1, B is N - 2, fibonacci(A, G), fibonacci(B, H), F is G + H ).
main :- concurrent_maplist(fibonacci, [100, 200, 300], Fs), print(Fs), nl,
  forall(between(1, 20000, N), (atom_concat(a, N, A), assertz(fact(A)), retract(fact(A)))),
  garbage_collect, garbage_collect_atoms, garbage_collect_clauses,
  forall(member(G, [_ is 1 // 0, atom_length(_, _), missing]), catch(G, error(E, _), (print(E), nl))).
END
  swipl -g main -t halt work.pl
}
