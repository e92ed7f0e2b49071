package main

import (
	"fmt"
	"runtime"
	"time"
)

// Describe returns a value whose type and methods the program has too.
func Describe() fmt.Stringer {
	runtime.GC()
	return 90 * time.Second
}
