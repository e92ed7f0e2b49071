package inspect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/internal/hint"
)

// candidate is a function, and all that a user may call it.
type candidate struct {
	location
	names []string
}

// maxListed is how many functions an error names.
const maxListed = 5

// lookUp returns the position of the one candidate that a name, an address or a demangled name selects.
func lookUp(candidates []candidate, name string) (int, error) {
	const maxLengthLog2 = 14
	named := func(match func(string) bool) func(candidate) bool {
		return func(c candidate) bool { return slices.ContainsFunc(c.names, match) }
	}
	number, err := strconv.ParseUint(name, 0, 64)
	isAddress := err == nil && strings.HasPrefix(name, "0x")
	squeezed := strings.ReplaceAll(name, " ", "")
	demangles := func(options ...demangle.Option) func(candidate) bool {
		return named(func(n string) bool {
			return strings.ReplaceAll(display.Demangle(n, maxLengthLog2, options...), " ", "") == squeezed
		})
	}
	for _, match := range []func(candidate) bool{
		named(func(n string) bool { return n == name }),
		func(c candidate) bool { return isAddress && c.Address == address(number) },
		demangles(),
		demangles(demangle.NoParams),
	} {
		switch found := matching(candidates, match); {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return 0, fmt.Errorf("%q is ambiguous: it fits %s; give the symbol's name or its address", name, listed(candidates, found))
		}
	}
	lower := strings.ToLower(name)
	isSimilar := func(n string) bool {
		return strings.Contains(strings.ToLower(display.Demangle(n, maxLengthLog2)), lower)
	}
	similar := matching(candidates, named(isSimilar))
	if len(similar) > 0 {
		return 0, fmt.Errorf("has no function %q; similar are %s; "+hint.ViewFunctions+" lists all", name, listed(candidates, similar))
	}
	return 0, fmt.Errorf("has no function %q; "+hint.ViewFunctions+" lists those that it has", name)
}

func matching(candidates []candidate, match func(candidate) bool) (found []int) {
	for i, c := range candidates {
		if match(c) {
			found = append(found, i)
		}
	}
	return found
}

func listed(candidates []candidate, found []int) string {
	var names []string
	for _, i := range found[:min(len(found), maxListed)] {
		names = append(names, fmt.Sprintf("%.200q at %s", candidates[i].Name, candidates[i].Address))
	}
	if len(found) > maxListed {
		names = append(names, fmt.Sprintf("and %d more", len(found)-maxListed))
	}
	return strings.Join(names, ", ")
}
