package golang

import (
	"strings"

	"github.com/gobolt/gobolt/internal/table"
)

// markRoles finds by their names the runtime's functions that later steps must know.
func (t *Tables) markRoles(in *table.Input) {
	for i := range t.listed {
		f := &t.listed[i]
		name, inRuntime := strings.CutPrefix(t.NameOf(f.Record), "runtime.")
		switch {
		case !inRuntime || !f.IsGo():
		case isSlowPath(name):
			in.FragmentAt(f.Start).IsSlowPath = true
		case f.Record.IsAssembly() && (name == "sigtramp" || name == "cgoSigtramp"):
			in.SignalHandlers = append(in.SignalHandlers, f.Start)
		}
	}
}

// isSlowPath tells the routines that the compiler's own checks call: of the stack's room,
// of whether the collector runs, and of indexes, divisors, shifts and type assertions.
func isSlowPath(name string) bool {
	for _, prefix := range [...]string{"morestack", "gcWriteBarrier", "wbMove", "wbZero", "panicIndex", "panicSlice", "panicBounds",
		"panicdivide", "panicshift", "panicdottype", "panicnildottype", "panicunsafe", "panicmakeslice", "panicwrap", "panicrangestate"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}
