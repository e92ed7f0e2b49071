// Library is for a program in C.
package main

import "C"

import "runtime"

//export countLetters
func countLetters(depth C.int) C.int {
	if depth > 0 {
		return countLetters(depth-1) + 1
	}
	runtime.GC()
	pc, _, _, _ := runtime.Caller(0)
	return C.int(len(runtime.FuncForPC(pc).Name()))
}

func main() {}
