package pprof

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/hint"
	proto "github.com/google/pprof/profile"
)

// checkProgram refuses the profile of another program. All Go programs share the runtime and
// the standard library, so only the other functions tell. Most of those must be the program's.
func (m *matcher) checkProgram(own *image) error {
	if m.lines == nil {
		if len(m.byAddress) > 0 {
			return nil
		}
		return fmt.Errorf("the pprof profile is of %s, and has no samples in the code of %s; collect one from this very file, or name its rewrite with "+hint.SampledFile,
			m.profiled(), own.Path)
	}
	var all, inMain tally
	for _, f := range m.parsed.Function {
		name := nameOf(proto.Line{Function: f})
		if !isTelling(name) || strings.HasSuffix(f.Filename, "_test.go") {
			continue
		}
		all.add(name, m.lines.known[name])
		if strings.HasPrefix(name, "main.") {
			inMain.add(name, m.lines.known[name])
		}
	}
	// Two programs may share large libraries. One function may have been renamed.
	if inMain.known == 0 && inMain.unknown > 1 {
		all = inMain
	}
	if all.unknown <= all.known {
		return nil
	}
	return fmt.Errorf("the pprof profile is of another program, %s: %s lacks %d of its %d own functions, such as %s; collect one from this program",
		m.profiled(), own.Path, all.unknown, all.known+all.unknown, lines.Quote(all.example))
}

// tally counts the functions that the program has, and lacks.
type tally struct {
	known, unknown int
	example        string
}

func (t *tally) add(name string, isKnown bool) {
	if isKnown {
		t.known++
		return
	}
	t.unknown++
	t.example = cmp.Or(t.example, name)
}

// profiled is the file that comes first in a profile, which is the program.
func (r *Recording) profiled() string {
	if len(r.parsed.Mapping) == 0 || r.parsed.Mapping[0].File == "" {
		return "an unnamed file"
	}
	return lines.Quote(r.parsed.Mapping[0].File)
}

// commonNames matches the names in the standard library, those that the tool chain makes up, and those of every package main.
var commonNames = regexp.MustCompile(`^(?:(?:archive|bufio|bytes|cmp|compress|container|context|crypto|database|debug|embed|encoding|errors|expvar|flag|fmt|go|` +
	`hash|html|image|index|internal|io|iter|log|maps|math|mime|net|os|path|plugin|reflect|regexp|runtime|slices|sort|strconv|strings|sync|syscall|` +
	`testing|text|time|type|unicode|unique|vendor|weak)(?:[/:]|\.[^/\[]*(?:\[|$))|main\.(?:main|init)(?:\.|$))`)

// isTelling reports whether a name is that of a Go function which tells one program from another.
func isTelling(name string) bool {
	return strings.Contains(name, ".") && !commonNames.MatchString(name)
}
