package golang

import (
	"strings"

	"github.com/gobolt/gobolt/internal/table"
)

// isSlowPath tells the routines that the compiler's own checks call: of the stack's room,
// of whether the collector runs, and of indexes, divisors, shifts and type assertions.
func isSlowPath(name string) bool {
	name, inRuntime := strings.CutPrefix(name, "runtime.")
	if !inRuntime {
		return false
	}
	for _, prefix := range [...]string{"morestack", "gcWriteBarrier", "wbMove", "wbZero", "panicIndex", "panicSlice", "panicBounds",
		"panicdivide", "panicshift", "panicdottype", "panicnildottype", "panicunsafe", "panicmakeslice", "panicwrap", "panicrangestate"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

func (t *Tables) markSlowPaths(in *table.Input) {
	for i := range t.listed {
		if f := &t.listed[i]; f.IsGo() && isSlowPath(t.NameOf(f.Record)) {
			in.FragmentAt(f.Start).IsSlowPath = true
		}
	}
}
