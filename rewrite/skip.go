package rewrite

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/counts"
	"github.com/gobolt/gobolt/internal/program"
)

// skipList says which functions are left alone. Plain names stay out of the expression, so there may be very many.
type skipList struct {
	names      map[string]bool
	expression *regexp.Regexp // nil if all are plain
}

func newSkipList(patterns []string) (list skipList, err error) {
	list.names = map[string]bool{}
	var rest []string
	for _, pattern := range patterns {
		if regexp.QuoteMeta(pattern) == pattern {
			list.names[pattern] = true
			continue
		}
		if _, err := regexp.Compile(pattern); err != nil {
			return list, fmt.Errorf("functions to skip: %w", err)
		}
		rest = append(rest, pattern)
	}
	if rest != nil {
		list.expression, err = regexp.Compile("^(?:(?:" + strings.Join(rest, ")|(?:") + "))$")
	}
	return list, err
}

func (list skipList) matches(name string) bool {
	return list.names[name] || list.expression != nil && list.expression.MatchString(name)
}

func (list skipList) pin(p *program.Program) {
	if len(list.names) == 0 && list.expression == nil {
		return
	}
	for part, names := range counts.Aliases(p) {
		if list.names[counts.AddressName(part.Start)] || slices.ContainsFunc(names, list.matches) {
			part.Restrict(program.Pinned, "it was asked to be skipped")
			part.NoProbes = true
		}
	}
}
