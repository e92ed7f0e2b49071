// Package display makes names and numbers fit for people to read.
package display

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Printable escapes whatever could break a line, steer a terminal or turn the text around it:
// control characters, direction marks and bytes that are not UTF-8.
func Printable(text string) string {
	if !strings.ContainsFunc(text, needsEscape) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if needsEscape(r) {
			char = strings.Trim(strconv.Quote(char), `"`)
		}
		out.WriteString(char)
		text = text[size:]
	}
	return out.String()
}

func needsEscape(r rune) bool { return r == utf8.RuneError || !strconv.IsPrint(r) }

// Grouped writes n with commas between thousands.
func Grouped(n uint64) string {
	digits := strconv.FormatUint(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
