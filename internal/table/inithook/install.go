package inithook

import (
	"debug/elf"
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table"
)

// Install points the hook at to. It comes after all pointers have been patched
// and the entry has been set, and before the file is written.
func (h *Hook) Install(out *table.Output, to addr.Out) {
	switch h.Kind {
	case EntryPoint:
		out.Entry = to
	case Init:
		putWord(out, out.File.DynamicEntry(elf.DT_INIT).At, uint64(to))
	case InitArray:
		putWord(out, h.slot.At, uint64(to))
		out.Redirect(h.slot.At, to)
		if h.slot.relocs != nil {
			h.slot.makeRelative(out, to)
		}
	}
}

func putWord(out *table.Output, at addr.In, word uint64) {
	in := out.File.SectionAt(at)
	binary.LittleEndian.PutUint64(out.Of(in).Data[at-in.Start:], word)
}

// makeRelative replaces the slot's dynamic relocation with a relative one.
func (s *Slot) makeRelative(out *table.Output, to addr.Out) {
	entries, index, size := out.Of(s.relocs).Data, uint64(s.relocIndex), s.relocs.RelocEntrySize()
	// The relative relocations come first, and a tag counts them: a new one joins them.
	first, count := out.File.DynamicEntry(elf.DT_RELA), out.File.DynamicEntry(elf.DT_RELACOUNT)
	if s.relocs.AddendsInPlace() {
		first, count = out.File.DynamicEntry(elf.DT_REL), out.File.DynamicEntry(elf.DT_RELCOUNT)
	}
	isCounted := first != nil && addr.In(first.Value) == s.relocs.Start && count != nil && out.File.BytesAt(count.At, wordSize) != nil
	if s.Source == Symbolic && isCounted && count.Value <= index {
		passed := entries[count.Value*size : (index+1)*size]
		copy(passed[size:], passed)
		index = count.Value
		putWord(out, count.At, count.Value+1)
	}
	entry := entries[index*size:]
	binary.LittleEndian.PutUint64(entry, uint64(s.At.Unmoved()))
	binary.LittleEndian.PutUint64(entry[wordSize:], input.RelocInfo(0, table.RelativeType(out.Program.Arch)))
	if !s.relocs.AddendsInPlace() {
		binary.LittleEndian.PutUint64(entry[2*wordSize:], uint64(to))
	}
}
