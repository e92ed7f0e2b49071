package table

import (
	"cmp"
	"iter"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/isa"
)

// Fields yields places in the output that hold an address or a distance, in ascending order.
type Fields = iter.Seq2[addr.Out, isa.Field]

// Relocated is a range of data whose static relocations a table supplies.
type Relocated struct {
	addr.OutRange
	Fields Fields
}

// Relocate drops the input's static relocations in r, and gives one to each of
// the fields instead, made from the bytes that it holds when the file is written.
// It is for a table that was sorted or rebuilt, and has no effect in a section without relocations.
func (out *Output) Relocate(r addr.OutRange, fields Fields) {
	i, _ := slices.BinarySearchFunc(out.Relocated, r.Start, func(r Relocated, a addr.Out) int { return cmp.Compare(r.Start, a) })
	out.Relocated = slices.Insert(out.Relocated, i, Relocated{r, fields})
}

// RelocateSection is Relocate for the whole of a section that is not loaded. Its places are offsets.
func (out *Output) RelocateSection(s *output.Section, fields Fields) {
	if out.supplied == nil {
		out.supplied = map[*output.Section]Fields{}
	}
	out.supplied[s] = fields
}

// RelocatedSection returns what RelocateSection was given, or nil.
func (out *Output) RelocatedSection(s *output.Section) Fields { return out.supplied[s] }
