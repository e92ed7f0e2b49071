package rewrite

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// skipList says which functions are left alone. Plain names stay out of the expression, so there may be very many.
type skipList struct {
	patterns []string
	// names has every pattern, as a name such as Rust's may hold "$" and so not match itself.
	names      map[string]bool
	expression *regexp.Regexp // nil if all are plain
	// skipped has the names that matched.
	skipped map[string]bool
}

func isPlain(pattern string) bool { return regexp.QuoteMeta(pattern) == pattern }

func wholeName(patterns ...string) (*regexp.Regexp, error) {
	return regexp.Compile("^(?:(?:" + strings.Join(patterns, ")|(?:") + "))$")
}

func newSkipList(patterns []string) (list skipList, err error) {
	list = skipList{patterns: patterns, names: map[string]bool{}, skipped: map[string]bool{}}
	var expressions []string
	for _, pattern := range patterns {
		list.names[pattern] = true
		if isPlain(pattern) {
			continue
		}
		if _, err := regexp.Compile(pattern); err != nil {
			return list, fmt.Errorf("functions to skip: %w", err)
		}
		expressions = append(expressions, pattern)
	}
	if expressions != nil {
		list.expression, err = wholeName(expressions...)
	}
	return list, err
}

func (list skipList) pin(p *program.Draft) {
	if len(list.patterns) == 0 {
		return
	}
	skip := func(frag *program.InputFragment, name string) {
		frag.Restrict(program.Pinned, reason.Skipped)
		frag.NoProbes = true
		list.skipped[name] = true
	}
	for frag, names := range attach.Aliases(p.Program) {
		if name := attach.AddressName(frag.Start); list.names[name] {
			skip(frag, name)
		}
		for _, name := range names {
			if list.names[name] || list.expression != nil && list.expression.MatchString(name) {
				skip(frag, name)
			}
		}
	}
}

// warnings names the patterns that pin found no function for. A misspelt one protects nothing.
func (list skipList) warnings() []string {
	skipped := slices.Collect(maps.Keys(list.skipped))
	idle := slices.DeleteFunc(slices.Clone(list.patterns), func(pattern string) bool {
		if list.skipped[pattern] || isPlain(pattern) {
			return list.skipped[pattern]
		}
		expression, err := wholeName(pattern)
		return err != nil || slices.ContainsFunc(skipped, expression.MatchString)
	})
	if len(idle) == 0 {
		return nil
	}
	which := lines.Quote(idle[0])
	if len(idle) > 1 {
		which += fmt.Sprintf(" or %d more", len(idle)-1)
	}
	return []string{"of the functions to skip, none matches " + which + "; give whole names, as nm prints them"}
}
