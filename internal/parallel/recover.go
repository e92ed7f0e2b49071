package parallel

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// ErrFault is what becomes of reading a mapped file where it has no bytes any more.
var ErrFault = errors.New("a file was truncated while it was being read, or its disk failed; try again")

// Guard runs work as a pool runs a job: a panic, or a fault in a mapped file, becomes an error.
func Guard(work func() error) (err error) {
	defer Recover(&err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	return work()
}

// Recover, when deferred, turns a panic into an error that says where it came from.
func Recover(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	if fault, is := cause.(interface{ Addr() uintptr }); is && fault.Addr() != 0 {
		*err = ErrFault
		return
	}
	callers := make([]uintptr, 1)
	place := "an unknown place"
	for skip := 3; runtime.Callers(skip, callers) == 1; skip++ {
		frame, _ := runtime.CallersFrames(callers).Next()
		place = fmt.Sprintf("%s, line %d", frame.Function, frame.Line)
		if !strings.HasPrefix(frame.Function, "runtime.") {
			break
		}
	}
	*err = fmt.Errorf("internal error in %s: %v; please report it", place, cause)
}
