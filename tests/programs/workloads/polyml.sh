# Poly/ML, whose compiler is ML code in the program's own file, and its runtime with a parallel collector.
# toolchain: Poly/ML, gcc (C++)
# debian: polyml
# files: /usr/bin/poly $LIB/libpolyml.so.9

train() {
  poly -q --error-exit <<'END'
datatype tree = Leaf of string | Node of tree * tree;
fun make 0 = Leaf (Int.toString 0) | make n = Node (make (n - 1), make (n - 1));
fun count (Leaf _) = 1 | count (Node (a, b)) = count a + count b;
print (Int.toString (count (make 20)));
END
}

beyond() {
  poly -q --error-exit <<'END'
val result = ref (0 : IntInf.int);
Thread.Thread.fork (fn () => result := IntInf.pow (7, 5000) mod 1000003, []);
while !result = 0 do PolyML.fullGC ();
fun deep 0 = raise Fail (IntInf.toString (!result)) | deep n = 1 + deep (n - 1);
(deep 1000000; ()) handle Fail text => print text;
(TextIO.openIn "missing"; ()) handle e => print (exnName e);
END
}
