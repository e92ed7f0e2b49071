package report

import (
	"fmt"
	"strconv"

	"github.com/ianlancetaylor/demangle"

	"github.com/gobolt/gobolt/internal/format/display"
)

// Address is written in hexadecimal, since a kernel's do not fit JavaScript's numbers.
type Address uint64

// MarshalText gives the digits alone.
func (a Address) MarshalText() ([]byte, error) { return strconv.AppendUint(nil, uint64(a), 16), nil }

// demangled returns the readable form of a C++ or Rust symbol, or "".
func demangled(symbol string) string {
	const maxLengthLog2 = 9
	if name := display.Demangle(symbol, maxLengthLog2, demangle.NoParams); name != symbol {
		return name
	}
	return ""
}

func signed(n int64) string {
	switch {
	case n < 0:
		return "−" + display.Grouped(uint64(-n))
	case n > 0:
		return "+" + display.Grouped(uint64(n))
	}
	return "0"
}

// percent never rounds to none or to all.
func percent(share float64) string {
	const roundingError = 1e-6
	switch {
	case share > 0 && share < 0.001:
		return "<0.1%"
	case share > 0.999 && share < 1-roundingError:
		return "99.9%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}
