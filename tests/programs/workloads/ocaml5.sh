# OCaml 5, whose runtime has parallel domains, and effects that switch stacks.
# toolchain: OCaml
# conda: ocaml>=5
# files: $PREFIX/bin/ocamlopt.opt $PREFIX/bin/ocamlrun

export OCAMLLIB=$PREFIX/lib/ocaml CAML_LD_LIBRARY_PATH=$PREFIX/lib/ocaml/stublibs
export OCAMLRUNPARAM=s=4k # a small heap, for many collections

train() {
  cp "$PREFIX/lib/ocaml/list.ml" lists.ml
  ocamlopt.opt -w -a -dlinear -stop-after scheduling -c lists.ml 2>&1 | cksum
  echo 'print_int (List.fold_left (+) 0 (List.init 100000 (fun i -> i * i mod 7)))' | ocaml -stdin
}

beyond() {
  cp "$PREFIX/lib/ocaml/format.ml" formats.ml
  ocamlopt.opt -w -a -g -inline 200 -dlinear -stop-after scheduling -c formats.ml 2>&1 | cksum
  echo 'let f x = x + 1 let _ = f "one"' >wrong.ml
  fails ocamlopt.opt -c wrong.ml
  ocaml -stdin <<'END'
type _ Effect.t += Next : int Effect.t
let work (seed : int) () =
  try List.fold_left (+) 0 (List.init 20000 (fun i -> Hashtbl.hash (string_of_int i, Effect.perform Next)))
  with effect Next, k -> Effect.Deep.continue k seed
let () = List.map (fun seed -> Domain.spawn (work seed)) [1; 2] |> List.iter (fun d -> Printf.printf "%d\n" (Domain.join d))
END
}
