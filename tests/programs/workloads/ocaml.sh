# OCaml's compilers and its bytecode interpreter. The collector finds stack frames by a table of return addresses.
# toolchain: OCaml
# debian: ocaml
# files: /usr/bin/ocamlopt.opt /usr/bin/ocamlrun
# ci: yes

export OCAMLRUNPARAM=s=4k # a small heap, for many collections

train() {
  cp /usr/lib/ocaml/list.ml lists.ml
  ocamlopt.opt -w -a -S -c lists.ml
  cksum lists.s
  echo 'print_int (List.fold_left (+) 0 (List.init 100000 (fun i -> i * i mod 7)))' | ocaml -stdin
}

beyond() {
  for module in map format scanf; do
    cp /usr/lib/ocaml/$module.ml my$module.ml
    ocamlopt.opt -w -a -g -inline 200 -dlinear -c my$module.ml 2>&1 | cksum
  done
  echo 'let f x = x + 1 let _ = f "one"' >wrong.ml
  fails ocamlopt.opt -c wrong.ml
  ocaml -I +threads unix.cma threads.cma -stdin <<'END'
let rec deep n = 1 + deep (n + 1)
let sums = Array.make 3 0
let work i = for n = 1 to 20000 do sums.(i) <- sums.(i) + Hashtbl.hash (string_of_int n, i); Thread.yield () done
let () =
  List.iter Thread.join (List.init 3 (Thread.create work));
  Gc.compact ();
  Array.iter (Printf.printf "%d\n") (Marshal.from_string (Marshal.to_string sums []) 0);
  try ignore (deep 0) with Stack_overflow -> print_endline "overflow"
END
}
