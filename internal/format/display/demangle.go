package display

import (
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Demangle returns the readable form of a C++ or Rust symbol, and any other name as it is.
// The result has at most 1<<maxLengthLog2 bytes, as back-references let a short name stand for an exponentially long one.
func Demangle(symbol string, maxLengthLog2 int, options ...demangle.Option) string {
	// The parser recurses, and its time grows with the square of the depth.
	const maxSymbol = 8 << 10
	if len(symbol) > maxSymbol {
		return symbol
	}
	return demangle.Filter(symbol, append(slices.Clip(options), demangle.MaxLength(maxLengthLog2))...)
}

// Demangled makes a profile's name readable, and keeps its "/1" or "@PLT".
func Demangled(name string, options ...demangle.Option) string {
	const maxLengthLog2 = 10
	end := strings.IndexAny(name, "/@")
	if end < 0 {
		end = len(name)
	}
	return Demangle(name[:end], maxLengthLog2, options...) + name[end:]
}
