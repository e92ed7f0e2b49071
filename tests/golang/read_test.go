package golang

import (
	"debug/elf"
	"debug/gosym"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// symbolTable is Go's own reading of a file's table.
func symbolTable(t *testing.T, path string) *gosym.Table {
	t.Helper()
	file := harness.ReadHeaders(t, path)
	symbols, _ := file.Symbols() // it may be stripped
	f := harness.ELF{File: file, Symtab: symbols}
	var data []byte
	if i := slices.IndexFunc(f.Sections, func(s *elf.Section) bool { return strings.HasSuffix(s.Name, ".gopclntab") }); i >= 0 {
		data = f.Contents(t, f.Sections[i].Name)
	} else { // an external linker has merged it with other data
		start := f.Symbol(t, "runtime.pclntab").Value
		data = f.At(t, start, f.Symbol(t, "runtime.epclntab").Value-start)
	}
	start := f.Section(".text").Addr
	if text, found := f.Lookup("runtime.text"); found {
		start = text.Value
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, start))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func sectionOf(t *testing.T, path, name string) *elf.Section {
	t.Helper()
	s := harness.ReadHeaders(t, path).Section(name)
	if s == nil {
		t.Fatalf("%s has no section %s", path, name)
	}
	return s
}

// lineWith returns the number of the line of a file that ends in a comment.
func lineWith(t *testing.T, path, comment string) int {
	t.Helper()
	before, _, found := strings.Cut(string(harness.ReadFile(t, path)), "// "+comment+"\n")
	if !found {
		t.Fatalf("%s has no comment %q", path, comment)
	}
	return 1 + strings.Count(before, "\n")
}

// addressesIn returns the entry of each function.
func addressesIn(t *testing.T, path string) map[string]uint64 {
	t.Helper()
	entries := map[string]uint64{}
	for _, f := range slices.Backward(symbolTable(t, path).Funcs) {
		entries[f.Name] = f.Entry
	}
	return entries
}

// checkAllMoved wants the text above all of the original, which is where it goes only if no Go function stays.
func checkAllMoved(t *testing.T, original, rewritten harness.Program) {
	t.Helper()
	before, after := sectionOf(t, original.Main(), ".text"), sectionOf(t, rewritten.Main(), ".text")
	if after.Addr < before.Addr+before.Size {
		t.Errorf("the text is at %#x, and was at %#x", after.Addr, before.Addr)
	}
}

func decodeJSON(t *testing.T, into any, args ...string) {
	t.Helper()
	if err := json.Unmarshal([]byte(gobolt.Must(t, args...).Stdout), into); err != nil {
		t.Fatalf("gobolt %q: %v", args, err)
	}
}
