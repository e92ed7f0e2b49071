package display

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Demangled makes a profile's name readable, and keeps its "/1" or "@PLT".
func Demangled(name string, options ...demangle.Option) string {
	// Back-references let a short name stand for an exponentially long one.
	const maxLengthLog2 = 10
	end := strings.IndexAny(name, "/@")
	if end < 0 {
		end = len(name)
	}
	return demangle.Filter(name[:end], append(options, demangle.MaxLength(maxLengthLog2))...) + name[end:]
}
