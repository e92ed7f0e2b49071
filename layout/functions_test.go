package layout

import (
	"slices"
	"testing"
)

func TestOrderFunctionsKnownCases(t *testing.T) {
	pair := []Node{{1000, 10}, {100, 10}}
	for _, c := range []struct {
		name      string
		functions []Node
		calls     []Call
		want      []int
	}{
		{"empty", nil, nil, nil},
		{"densest first, ties by index", []Node{{10, 0}, {100, 50}, {10, 20}, {20, 10}}, nil, []int{2, 1, 3, 0}},
		{"call near the end", pair, []Call{{0, 1, 10, 990}}, []int{0, 1}},
		{"call near the start", pair, []Call{{0, 1, 10, 5}}, []int{1, 0}},
		{"offset past the end", pair, []Call{{0, 1, 10, 1 << 63}}, []int{0, 1}},
		{"hot code is not diluted", []Node{{1000, 1e6}, {1e6, 1}, {1000, 9e5}}, []Call{{0, 1, 1, 999}}, []int{0, 2, 1}},
	} {
		if got := OrderFunctions(c.functions, c.calls); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestOrderFunctionsKeepsCallersWithCallees(t *testing.T) {
	// Function f belongs to group f%groups, and calls stay inside a group.
	const groups, n = 50, 400
	r := seeded(1)
	functions := make([]Node, n)
	var calls []Call
	for f := range functions {
		functions[f] = Node{50 + r.Uint64N(50), 1000 + r.Uint64N(1000)}
		if f >= groups {
			calls = append(calls, Call{f - groups, f, 1000, r.Uint64N(50)})
		}
	}
	order := OrderFunctions(functions, calls)
	for group := range slices.Chunk(order, n/groups) {
		if slices.ContainsFunc(group, func(f int) bool { return f%groups != group[0]%groups }) {
			t.Fatalf("groups are mixed: %v", group)
		}
	}
}
