package address

import (
	"regexp"
	"strconv"
	"strings"
)

// Query is an address as a log has it.
type Query struct {
	Text string
	// file is empty unless the log names one.
	file string
	// number is the offset from symbol, if that is set.
	symbol string
	number uint64
	// inFile says that number does not depend on where the file was loaded.
	inFile bool
}

const (
	hex        = `0[xX](?P<number>[0-9a-fA-F]{1,16})\b`
	fileName   = `(?P<file>[^\s()\[\]]+)`
	symbolName = `(?P<symbol>[A-Za-z_.$][\w.$@]*)`
	// Go's names may hold an import path, a receiver, and types with spaces.
	goName = `(?P<symbol>[\w.~%/-]+\.(?:\(\*[^\s()]+\)|[\pL\d_.-]|\[.*\])+)`
)

// forms are tried in order.
var forms = []struct {
	*regexp.Regexp
	inFile bool
}{
	{regexp.MustCompile(fileName + `\(` + symbolName + `?\+(?:` + hex + `|0)\)`), true}, // glibc's backtrace_symbols
	{regexp.MustCompile(fileName + `(?:\(\) ?)?\[` + hex + `\]`), false},                // the same, at a fixed address
	{regexp.MustCompile(`\(` + fileName + `\+` + hex + `\)`), true},                     // sanitizers
	{regexp.MustCompile(`\.(?:go|s):\d+ .*\bpc=` + hex), false},                         // Go's tracebacks
	{regexp.MustCompile(`^` + goName + `\+` + hex + `$`), true},
	{regexp.MustCompile(`(?:^|[\s<:])` + symbolName + ` ?\+ ?` + hex), true},
	{regexp.MustCompile(`(?:^|\W)` + hex), false},
	{regexp.MustCompile(`^(?P<number>[0-9][0-9a-fA-F]{0,15}|[0-9a-fA-F]{8,16})$`), false},
}

// goFrame matches the lines of a Go traceback that hold only arguments, or only an offset in a function that is not named there.
var goFrame = regexp.MustCompile(`^\S+\.\S+\((?:0x[0-9a-f]+\??|[{}, _]|\.\.\.)+\)$|\.(?:go|s):\d+ \+0x[0-9a-f]+$|^goroutine \d+ `)

// Parse finds the address in a word or a line.
func Parse(text string) (q Query, found bool) {
	text = strings.TrimSpace(text)
	if goFrame.MatchString(text) {
		return Query{}, false
	}
	for _, form := range forms {
		match := form.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		part := func(name string) string {
			if i := form.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		number, _ := strconv.ParseUint(part("number"), 16, 64) // glibc writes +0 without digits to parse
		return Query{Text: text, file: part("file"), symbol: part("symbol"), number: number, inFile: form.inFile}, true
	}
	return Query{}, false
}
