package preagg

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/profile"
)

// record is a cursor over the words of one line. It keeps the first error, so
// that a record is read as a plain sequence of calls. Each what parameter names
// the field for that error.
type record struct {
	words []string
	err   error

	buildID   string  // the program's, in hexadecimal
	base      addr.In // what addresses count from
	foreignID string  // the latest build-id of another file
}

// firstMarker is the lowest of -1, -2 and -3, which stand where no address is known.
const firstMarker = math.MaxUint64 - 2

func (r *record) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

func (r *record) word(what string) string {
	if len(r.words) == 0 {
		r.fail("the line ends before the %s", what)
		return ""
	}
	word := r.words[0]
	r.words = r.words[1:]
	return word
}

func (r *record) count(what string) uint64 {
	word := r.word(what)
	n, err := strconv.ParseUint(word, 10, 64)
	if err != nil {
		r.fail("%s %s is not an unsigned 64-bit decimal number", what, lines.Quote(word))
	}
	return n
}

func (r *record) address(what string) addr.In {
	word := r.word(what)
	if word == "-1" {
		return profile.Outside
	}
	file, digits, hasFile := strings.Cut(word, ":")
	if !hasFile {
		digits = word
	}
	n, err := strconv.ParseUint(strings.TrimPrefix(digits, "0x"), 16, 64)
	if err != nil {
		r.fail("%s %s is not a 64-bit hexadecimal address", what, lines.Quote(word))
	}
	if hasFile && !r.isProgram(file) || n == 0 || n >= firstMarker-uint64(r.base) {
		return profile.Outside
	}
	return r.base + addr.In(n)
}

// isProgram reports whether what stands before an address's colon names the program.
func (r *record) isProgram(file string) bool {
	switch {
	case file == "X":
		return false
	case file == "" || strings.Trim(file, "0123456789abcdefABCDEF") != "":
		r.fail("%s before the colon is neither X nor a hexadecimal build-id", lines.Quote(file))
		return false
	}
	// perf pads a short build-id with zeros.
	n := len(r.buildID)
	if n > 0 && len(file) >= n && strings.EqualFold(file[:n], r.buildID) && strings.Trim(file[n:], "0") == "" {
		return true
	}
	r.foreignID = file
	return false
}
