# Erlang's virtual machine, which compiles each module to machine code as it loads it.
# toolchain: gcc (C, C++), BeamAsm
# debian: erlang-base
# files: /usr/lib/erlang/erts-*/bin/beam.smp
# ci: yes

export ERL_FLAGS='+S 2:2 +sbwt none +sbwtdcpu none +sbwtdio none'

train() {
  erl -noshell -eval 'io:format("~p~n", [erlang:phash2(lists:sort([{N * 7919 rem 1009, integer_to_list(N)} || N <- lists:seq(1, 20000)]))]), halt().'
}

beyond() {
  cat >work.erl <<'END'
-module(work).
-export([main/0]).
factorial(0) -> 1;
factorial(N) -> N * factorial(N - 1).
main() ->
    Table = ets:new(results, [ordered_set, public]),
    Workers = [spawn_monitor(fun() -> ets:insert(Table, {N, factorial(N) rem 1000000007}), exit(N) end) || N <- lists:seq(1, 500)],
    Exits = lists:sum([receive {'DOWN', Ref, _, _, N} -> N end || {_, Ref} <- Workers]),
    Packed = term_to_binary(ets:tab2list(Table), [compressed]),
    garbage_collect(),
    Caught = [try F() catch Class:Reason -> {Class, Reason} end
              || F <- [fun() -> 1 / (Exits - Exits) end, fun() -> throw(up) end, fun() -> maps:get(Exits, #{}) end]],
    io:format("~p~n", [{Exits, erlang:md5(Packed), maps:size(maps:from_list(binary_to_term(Packed))), Caught,
                        re:run("two words", "(\\w+) (\\w+)", [{capture, all, list}]), << <<X:3>> || <<X:5>> <= <<"bits!">> >>}]).
END
  erl -noshell -eval '{ok, work} = compile:file(work), work:main(), halt().'
}
