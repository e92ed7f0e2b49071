package kernel

import (
	"cmp"
	"debug/elf"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// small describes a build of testdata/small.S.
type small struct {
	relocated bool
	room      int      // bytes of padding at the end of .text
	defines   []string // macros for the source
}

const ampleRoom = 32 << 10

func (s small) flags() []string {
	flags := []string{fmt.Sprintf("-DROOM=%d", s.room)}
	for _, define := range s.defines {
		flags = append(flags, "-D"+define)
	}
	if s.relocated {
		flags = append(flags, harness.KeepRelocations)
	}
	return flags
}

// link links three times, as the kernel's build does: to learn the names for kallsyms, to learn their addresses, and for good.
func (s small) link(t *testing.T, flags ...string) string {
	t.Helper()
	dir := t.TempDir()
	path, script := filepath.Join(dir, "vmlinux"), filepath.Join(dir, "small.lds")
	harness.Must(t, append([]string{"gcc", "-E", "-P", "-xc", "testdata/small.lds", "-o", script}, s.flags()...)...)
	var symbols []elf.Symbol
	for range 3 {
		harness.WriteFile(t, filepath.Join(dir, "kallsyms.h"), []byte(kallsymsSource(symbols)))
		harness.Must(t, slices.Concat([]string{"gcc", "-nostdlib", "-static", "-no-pie", "-Wl,--build-id=none", "-T", script,
			"-I", dir, "testdata/small.S", "-o", path}, s.flags(), flags)...)
		m := parseImage(t, harness.ReadFile(t, path))
		text, init := m.between("_stext", "_etext"), m.between("_sinittext", "_einittext")
		symbols = slices.DeleteFunc(m.symbols, func(s elf.Symbol) bool {
			return (s.Value < text.start || s.Value > text.end || s.Name == "linux_banner") && (s.Value < init.start || s.Value > init.end)
		})
	}
	return path
}

// kallsymsSource returns the arrays for symbols that are sorted by address. Each token is one letter.
func kallsymsSource(symbols []elf.Symbol) string {
	const base = 0xffffffff81000000
	var names, offsets, order, tokens, index, source strings.Builder
	for _, s := range symbols {
		kind := map[bool]string{false: "T", true: "t"}[elf.ST_BIND(s.Info) == elf.STB_LOCAL]
		fmt.Fprintf(&names, ".byte %d; .ascii %q\n", 1+len(s.Name), kind+s.Name)
		fmt.Fprintf(&offsets, ".long %d\n", int64(base-1-s.Value))
	}
	for _, s := range slices.SortedFunc(slices.Values(symbols), func(a, b elf.Symbol) int { return cmp.Compare(a.Name, b.Name) }) {
		fmt.Fprintf(&order, ".byte 0, 0, %d\n", slices.Index(symbols, s))
	}
	for i := range 256 {
		fmt.Fprintf(&tokens, ".byte %d, 0\n", cmp.Or(i, '_'))
		fmt.Fprintf(&index, ".short %d\n", 2*i)
	}
	for _, array := range [][2]string{
		{"num_syms", fmt.Sprint(".long ", len(symbols))}, {"names", names.String()}, {"markers", ".long 0"},
		{"token_table", tokens.String()}, {"token_index", index.String()}, {"offsets", offsets.String()},
		{"relative_base", ".quad _text"}, {"seqs_of_names", order.String()},
	} {
		fmt.Fprintf(&source, ".balign 8; .globl kallsyms_%s; kallsyms_%[1]s:\n%s\n", array[0], array[1])
	}
	return source.String()
}

// withAndWithout runs a test with relocations and without.
func withAndWithout(t *testing.T, test func(t *testing.T, relocated bool)) {
	for name, relocated := range map[string]bool{"relocations": true, "stripped": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, relocated)
		})
	}
}
