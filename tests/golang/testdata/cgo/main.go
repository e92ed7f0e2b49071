// Cgo goes back and forth between Go and C, also on a thread that C made.
package main

/*
#cgo LDFLAGS: -lpthread
long descendInC(long depth);
long onOwnThread(long depth);
*/
import "C"

import (
	"fmt"
	"runtime"
)

//export descendInGo
func descendInGo(depth C.long) C.long {
	if depth == 0 {
		runtime.GC()
		pc, _, line, _ := runtime.Caller(0)
		fmt.Println(runtime.FuncForPC(pc).Name(), line)
		return 0
	}
	if depth < 0 {
		panic("through C")
	}
	return C.descendInC(depth-1) + depth
}

func main() {
	defer func() { fmt.Println(recover()) }()
	fmt.Println(C.descendInC(100), C.onOwnThread(10))
	C.descendInC(-1)
}
