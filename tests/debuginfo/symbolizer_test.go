package debuginfo

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// compareSymbolized wants llvm-symbolizer to say of each instruction what it says of the original one.
func compareSymbolized(t *testing.T, original, rewritten string) *lockstep {
	t.Helper()
	walk := pairInstructions(t, original, rewritten)
	addresses := slices.Sorted(maps.Keys(walk.origins))
	// The outermost name comes from the symbol table, where a function may have aliases, and its parts have suffixes.
	names := map[string]string{}
	for name, symbols := range walk.old.functions {
		if owner := walk.owner[symbols[0].Value]; len(symbols) == 1 && len(walk.old.functions[owner.Name]) == 1 {
			names[name] = owner.Name
		}
	}
	before := symbolize(t, original, names, slices.Concat(slices.Collect(maps.Values(walk.origins))...))
	after := symbolize(t, rewritten, names, addresses)
	var wrong, movedWithLine int
	for _, at := range addresses {
		origins := walk.origins[at]
		if at != origins[0] && !strings.Contains(before[origins[0]], "Line: 0") {
			movedWithLine++
		}
		if !slices.ContainsFunc(origins, func(origin uint64) bool { return before[origin] == after[at] }) {
			wrong++
			if wrong <= 2 {
				t.Errorf("llvm-symbolizer at %#x, once %#x: %s", at, origins, harness.FirstDifference(after[at], before[origins[0]]))
			}
		}
	}
	if wrong > 0 || movedWithLine == 0 {
		t.Errorf("of %d instructions, %d differ, and %d have a line and moved", len(addresses), wrong, movedWithLine)
	}
	return walk
}

// symbolize returns the function, file, line, column and discriminator of each frame at each address.
func symbolize(t *testing.T, path string, names map[string]string, addresses []uint64) map[uint64]string {
	t.Helper()
	addresses = slices.Compact(slices.Sorted(slices.Values(addresses)))
	var list []byte
	for _, at := range addresses {
		list = fmt.Appendf(list, "%#x\n", at)
	}
	arguments := filepath.Join(t.TempDir(), "addresses")
	harness.WriteFile(t, arguments, list)
	output := harness.Must(t, "llvm-symbolizer-19", "--no-debuginfod", "--inlines", "--verbose", "--no-demangle", "--obj="+path, "@"+arguments).Stdout
	answers := strings.Split(strings.TrimSpace(output), "\n\n")
	if len(answers) != len(addresses) {
		t.Fatalf("%d answers for %d addresses", len(answers), len(addresses))
	}
	frames := map[uint64]string{}
	for i, answer := range answers {
		lines := slices.DeleteFunc(strings.Split(answer, "\n"), func(line string) bool { return strings.HasPrefix(line, "  Function start address") })
		for j, line := range lines {
			if !strings.HasPrefix(line, " ") {
				name, _, _ := strings.Cut(line, ".cold")
				lines[j] = cmp.Or(names[name], name)
			}
		}
		// Where DWARF says nothing, the file is a guess from the order of the symbol table.
		if len(lines) == 4 && lines[2] == "  Line: 0" {
			lines = slices.Delete(lines, 1, 2)
		}
		frames[addresses[i]] = strings.Join(lines, "\n")
	}
	return frames
}
