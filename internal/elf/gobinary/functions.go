package gobinary

import (
	"iter"
	"strconv"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/pclntab"
)

// GapName is the name of the record that a rewrite gives to what lies between stretches of Go's code.
const GapName = "gobolt.gap"

// Fragment is the code of one entry of the index: a function, or what a rewrite split from one.
type Fragment struct {
	// Range may end in padding. It reaches to the next entry unless the record has frame sizes.
	addr.Range
	Index  int
	Record pclntab.Record
	// Entry is its function's.
	Entry addr.In
}

// IsGo tells Go's code and its assembly from that of other languages, which the linker may list too.
func (f *Fragment) IsGo() bool { return f.Record.IsGo() }

// Fragments yields all that the index lists, by address.
func (b *Binary) Fragments() iter.Seq[Fragment] {
	return func(yield func(Fragment) bool) {
		var runs pclntab.Runs
		for i := range b.Len() {
			var f Fragment
			f, runs = b.fragment(i, runs)
			if !yield(f) {
				return
			}
		}
	}
}

// fragment returns an entry of the index, and the buffer that it was given.
func (b *Binary) fragment(i int, runs pclntab.Runs) (Fragment, pclntab.Runs) {
	f := Fragment{Range: addr.Range{Start: b.Address(b.Start(i)), End: b.Address(b.Start(i + 1))}, Index: i, Record: b.Record(i)}
	f.Entry = b.Address(f.Record.Entry())
	// The last entry may be a mark of one byte, even where instructions are longer.
	f.End = addr.AlignUp(f.End, uint64(b.Quantum))
	runs = b.AppendRuns(runs[:0], f.Record.ValuesOffset(pclntab.FrameSize))
	if f.IsGo() {
		f.End = max(f.Start, min(f.End, f.Entry+addr.In(runs.End())))
	}
	return f, runs
}

// NameOf returns the name of a function.
func (b *Binary) NameOf(r pclntab.Record) string { return b.Name(r.NameOffset()) }

// LendNames gives a stripped file the names in its table of functions.
func (b *Binary) LendNames() {
	if b.Guides != &b.Dynsyms {
		return // it has a symbol table, or has been lent the names already
	}
	functions := make([]input.Named, 0, b.Len())
	split := map[addr.In]int{}
	for f := range b.Fragments() {
		name := b.NameOf(f.Record)
		if name == GapName || f.Size() == 0 {
			continue
		}
		if f.Start != f.Entry {
			name += ".cold"
			split[f.Entry]++
			if n := split[f.Entry]; n > 1 {
				name += "." + strconv.Itoa(n)
			}
		}
		functions = append(functions, input.Named{Range: f.Range, Name: name})
	}
	// A function shares its name with its wrapper for the other ABI, and up to Go 1.20 with its other instances.
	// Profiles tell local symbols apart by a number.
	first := make(map[string]int, len(functions))
	for i, f := range functions {
		if other, isShared := first[f.Name]; isShared {
			functions[other].IsLocal = true
			functions[i].IsLocal = true
		} else {
			first[f.Name] = i
		}
	}
	b.AddNames(functions)
}
