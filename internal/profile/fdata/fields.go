package fdata

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/gobolt/gobolt/internal/format/lines"
)

// fields is a cursor over the blank-separated fields of one line. It keeps the
// first error, so that a record is read as a plain sequence of calls. Each what
// parameter names the field for that error.
type fields struct {
	line []byte
	pos  int
	err  error
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' }

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

// atEnd skips blanks and reports whether the line is used up.
func (f *fields) atEnd() bool {
	for f.pos < len(f.line) && isBlank(f.line[f.pos]) {
		f.pos++
	}
	return f.pos == len(f.line)
}

// end checks that nothing follows the field called last.
func (f *fields) end(last string) {
	if !f.atEnd() {
		f.fail("unexpected %s after %s", lines.Quote(f.line[f.pos:]), last)
	}
}

// oneFieldLeft reports whether the next field is the last.
func (f fields) oneFieldLeft() bool {
	f.word("field")
	return f.err == nil && f.atEnd()
}

// word returns the next field, with its escapes.
func (f *fields) word(what string) []byte {
	if f.atEnd() {
		f.fail("the line ends before the %s", what)
		return nil
	}
	line, start, i := f.line, f.pos, f.pos
	for ; i < len(line); i++ {
		c := line[i]
		if c > ' ' && c != '\\' {
			continue
		}
		if isBlank(c) {
			break
		}
		if isEscape(line[i:]) {
			i++
		}
	}
	f.pos = i
	return line[start:i]
}

// skipWord steps over the next field if it is word and is not the last.
func (f *fields) skipWord(word []byte) bool {
	if f.atEnd() {
		return false
	}
	rest := f.line[f.pos:]
	// After a backslash, the blank might be part of a longer name.
	if len(word) == 0 || len(rest) <= len(word) || !isBlank(rest[len(word)]) ||
		word[len(word)-1] == '\\' || !bytes.HasPrefix(rest, word) {
		return false
	}
	f.pos += len(word)
	return true
}

func (f *fields) decimal(what string) uint64 { return f.number(what, 10) }
func (f *fields) hex(what string) uint64     { return f.number(what, 16) }

func (f *fields) number(what string, base uint64) uint64 {
	f.atEnd()
	line, i, value := f.line, f.pos, uint64(0)
	for ; i < len(line) && value <= math.MaxUint64/16; i++ {
		digit := digitValue(line[i])
		if digit >= base {
			break
		}
		value = value*base + digit
	}
	if i > f.pos && (i == len(line) || isBlank(line[i])) {
		f.pos = i
		return value
	}
	// What is left is huge or malformed, and need not be fast.
	word := f.word(what)
	value, err := strconv.ParseUint(string(word), int(base), 64)
	switch {
	case err == nil:
	case base == 16:
		f.fail("%s %s is not a 64-bit hexadecimal number without 0x", what, lines.Quote(word))
	default:
		f.fail("%s %s is not an unsigned 64-bit decimal number", what, lines.Quote(word))
	}
	return value
}

// digitValue returns the value of a hexadecimal digit, or 16 for any other byte.
func digitValue(c byte) uint64 {
	if digit := c - '0'; digit < 10 {
		return uint64(digit)
	}
	if letter := (c | 0x20) - 'a'; letter < 6 {
		return uint64(letter) + 10
	}
	return 16
}

// isEscape reports whether text starts with an escaped space or backslash.
func isEscape(text []byte) bool {
	return len(text) >= 2 && text[0] == '\\' && (text[1] == ' ' || text[1] == '\\')
}

func appendUnescaped(out, word []byte) []byte {
	for i := 0; i < len(word); i++ {
		if isEscape(word[i:]) {
			i++
		}
		out = append(out, word[i])
	}
	return out
}
