package profile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/internal/format/symname"
	"github.com/ianlancetaylor/demangle"
)

// LookUp returns the function that a user means. The name may be demangled, with or
// without parameters, and may lack the "/1" of a local symbol. The function may have no counts.
func (p *Profile) LookUp(name string) (Function, error) {
	functions := p.Hottest()
	counted := map[string]bool{}
	for _, f := range functions {
		counted[f.Name] = true
	}
	for _, s := range p.Defined() {
		if !counted[s.Name] {
			functions = append(functions, Function{Name: s.Name})
		}
	}
	matching := func(match func(string) bool) []Function {
		return slices.DeleteFunc(slices.Clone(functions), func(f Function) bool { return !match(f.Name) })
	}
	squeezed := strings.ReplaceAll(name, " ", "")
	reads := func(n string, options ...demangle.Option) bool {
		return strings.ReplaceAll(display.Demangled(n, options...), " ", "") == squeezed
	}
	unnumbered := func(n string) string {
		symbol, _ := symname.CutLocal(n)
		return symbol
	}
	for _, match := range []func(string) bool{
		func(n string) bool { return n == name },
		func(n string) bool { return unnumbered(n) == name },
		func(n string) bool { return reads(n) || reads(unnumbered(n)) },
		// Without its parameters, a name also loses the suffix of a split-off part.
		func(n string) bool { return !strings.Contains(n, ".cold") && reads(unnumbered(n), demangle.NoParams) },
	} {
		switch found := matching(match); {
		case len(found) == 1:
			return found[0], nil
		case len(found) > 1:
			return Function{}, fmt.Errorf("%q is ambiguous; give one of %s", name, listed(found))
		}
	}
	// Shorten the name until something holds it, which gets past a slip near either end.
	readable := make([]string, len(functions))
	for i, f := range functions {
		readable[i] = strings.ToLower(display.Demangled(f.Name))
	}
	const maxCut = 8
	lower := strings.ToLower(name)
	for cut := 0; cut <= min(len(lower)/2, maxCut); cut++ {
		var similar []Function
		for i, text := range readable {
			if strings.Contains(text, lower[cut:]) || strings.Contains(text, lower[:len(lower)-cut]) {
				similar = append(similar, functions[i])
			}
		}
		if len(similar) > 0 {
			return Function{}, fmt.Errorf("has no function %q; similar are %s", name, listed(similar))
		}
	}
	return Function{}, fmt.Errorf("has no function %q; the hottest are %s", name, listed(functions))
}

func listed(functions []Function) string {
	const limit = 5
	var names []string
	for _, f := range functions[:min(len(functions), limit)] {
		names = append(names, fmt.Sprintf("%.200q", f.Name))
	}
	if len(functions) > limit {
		names = append(names, fmt.Sprintf("and %d more", len(functions)-limit))
	}
	return strings.Join(names, ", ")
}
