//go:build c

package main

// This gives the program units of the C compiler beside Go's.

// static int twice(int n) { return 2 * n; }
import "C"

var four = C.twice(2)
