package rewrite

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/format/symname"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// funcList selects functions by patterns. Plain names stay out of the expression, so there may be very many.
type funcList struct {
	purpose  string // for messages
	patterns []string
	// names has every pattern, as a name such as Rust's may hold "$" and so not match itself.
	names      map[string]bool
	expression *regexp.Regexp // nil if all are plain
	// matched has the names that did.
	matched map[string]bool
}

func isPlain(pattern string) bool {
	return regexp.QuoteMeta(pattern) == pattern || symname.IsLiteral(pattern)
}

func wholeName(patterns ...string) (*regexp.Regexp, error) {
	return regexp.Compile("^(?:(?:" + strings.Join(patterns, ")|(?:") + "))$")
}

func newFuncList(purpose string, patterns []string) (list funcList, err error) {
	list = funcList{purpose: purpose, patterns: patterns, names: map[string]bool{}, matched: map[string]bool{}}
	var expressions []string
	for _, pattern := range patterns {
		list.names[pattern] = true
		if isPlain(pattern) {
			continue
		}
		if _, err := regexp.Compile(pattern); err != nil {
			return list, fmt.Errorf("functions to %s: %w", purpose, err)
		}
		expressions = append(expressions, pattern)
	}
	if expressions != nil {
		list.expression, err = wholeName(expressions...)
	}
	return list, err
}

// matches reports whether the list has a fragment that goes by these names.
func (list funcList) matches(frag *program.InputFragment, names []string) (found bool) {
	if name := attach.AddressName(frag.Start); list.names[name] {
		list.matched[name] = true
		found = true
	}
	for _, name := range names {
		if list.names[name] || list.expression != nil && list.expression.MatchString(name) {
			list.matched[name] = true
			found = true
		}
	}
	return found
}

// warnings names the patterns that matched no function. A misspelt one protects nothing.
func (list funcList) warnings() []string {
	matched := slices.Collect(maps.Keys(list.matched))
	return noneMatches(list.purpose, slices.DeleteFunc(slices.Clone(list.patterns), func(pattern string) bool {
		if list.matched[pattern] || isPlain(pattern) {
			return list.matched[pattern]
		}
		expression, err := wholeName(pattern)
		return err != nil || slices.ContainsFunc(matched, expression.MatchString)
	}))
}

func noneMatches(purpose string, idle []string) []string {
	if len(idle) == 0 {
		return nil
	}
	which := lines.Quote(idle[0])
	if len(idle) > 1 {
		which += fmt.Sprintf(" or %d more", len(idle)-1)
	}
	return []string{"of the functions to " + purpose + ", none matches " + which + "; give whole names, as nm prints them"}
}

// selection says which functions are left alone.
type selection struct{ skip, only funcList }

func newSelection(skip, only []string) (s selection, err error) {
	s.skip, err = newFuncList("skip", skip)
	if err != nil {
		return s, err
	}
	s.only, err = newFuncList("rewrite", only)
	return s, err
}

func (s selection) pin(p *program.Draft) {
	isLimited := len(s.only.patterns) > 0
	if !isLimited && len(s.skip.patterns) == 0 {
		return
	}
	aliases := attach.Aliases(p.Program)
	var chosen map[*program.InputFragment]bool
	if isLimited {
		chosen = s.choose(p, aliases)
	}
	for frag, names := range aliases {
		if s.skip.matches(frag, names) || isLimited && !chosen[frag] {
			frag.Restrict(program.Pinned, reason.Skipped)
			frag.NoProbes = true
		}
	}
}

// choose returns the fragments that may be rewritten, with what the compiler split from them or put before them.
// Those are not joined with their function yet, and one that stayed would hold it in place.
func (s selection) choose(p *program.Draft, aliases map[*program.InputFragment][]string) map[*program.InputFragment]bool {
	chosen, stems := map[*program.InputFragment]bool{}, map[string]bool{}
	for frag, names := range aliases {
		if !s.only.matches(frag, names) {
			continue
		}
		chosen[frag] = true
		for _, name := range names {
			stems[name] = true
		}
		// With no symbol, a cold part is told by the jump to it.
		for _, ref := range frag.Refs {
			if to := p.FragmentAt(ref.Target); to != nil && ref.Use == program.Jumps && to.Name == attach.AddressName(to.Start) && to.RefKinds&program.ByCall == 0 {
				chosen[to] = true
			}
		}
	}
	for i, frag := range slices.Backward(p.Fragments) {
		stem, _, isCold := strings.Cut(frag.Name, ".cold")
		if isCold && stems[stem] || frag.IsPrefix && chosen[p.Fragments[i+1]] {
			chosen[frag] = true
		}
	}
	return chosen
}

func (s selection) warnings() []string { return append(s.skip.warnings(), s.only.warnings()...) }

// listedFunctions returns the functions that have these names, each at its first place in the list, and warns of names that none has.
func listedFunctions(p *program.Program, names []string) (listed []*program.Function, warnings []string) {
	byName := map[string][]*program.Function{}
	aliases := attach.Aliases(p)
	for _, frag := range p.Fragments {
		for _, name := range append(aliases[frag], attach.AddressName(frag.Start)) {
			byName[name] = append(byName[name], frag.Func)
		}
	}
	var idle []string
	seen := map[*program.Function]bool{}
	for _, name := range names {
		if byName[name] == nil {
			idle = append(idle, name)
		}
		for _, f := range byName[name] {
			if !seen[f] {
				seen[f] = true
				listed = append(listed, f)
			}
		}
	}
	return listed, noneMatches("order", idle)
}
