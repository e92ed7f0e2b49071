package kernel

// A kernel's code must lie below _etext, so more code needs a longer .text. Widen makes
// the file that the linker would have made with padding at the end of .text:
//
//	.text | gap | .rodata … .orc_lookup | .vvar, per-CPU data, init code, .bss
//	stays | room| moves by the first    | moves by the second shift
//
// Both shifts are multiples of 2 MiB, so every alignment holds. The second is the larger, as
// .orc_lookup has a word for each 256 bytes of text. It grows in place, because its
// start may share an address with the end of the ORC table. _etext ends up at the start of
// .rodata, so a reference that could mean either stays right.
//
// All that a profile or the address map says of .text holds for both files.

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// orcLookupBlock is the bytes of text for which .orc_lookup has one 32-bit word.
const orcLookupBlock = 256

// widening says where each part of a kernel goes.
type widening struct {
	*Kernel
	text, rodata *input.Section
	lookup       *input.Section // nil in a kernel with another unwinder
	// end is that of all that the kernel loads.
	end addr.In
	// first and second are the shifts, and lookupGrowth the bytes that .orc_lookup gains.
	first, second, lookupGrowth addr.In
	// secondFrom is the offset in the file from which the second shift applies.
	secondFrom addr.Offset
	// draft is the new file.
	draft []byte
}

// TextEndFor returns the lowest end of the text that Widen accepts and that gives so many more bytes of room.
func TextEndFor(f *input.File, room uint64) (addr.In, error) {
	text, rodata := f.Section(".text"), f.Section(".rodata")
	if rodata == nil || rodata.Start < text.End {
		return 0, errors.New(".rodata does not follow .text")
	}
	end := max(text.End, visibleText(textRanges(f)).End) + addr.In(room)
	return rodata.Start + addr.AlignUp(max(end, rodata.Start)-rodata.Start, hugePage), nil
}

// Widen returns a copy of a kernel whose text ends at textEnd, and is padded up to there.
// An error says why this kernel's text cannot grow.
func Widen(f *input.File, arch isa.Arch, textEnd addr.In) (*input.File, error) {
	k, err := Open(f, arch)
	if err != nil {
		return nil, err
	}
	w := &widening{Kernel: k, text: f.Section(".text"), rodata: f.Section(".rodata"), lookup: f.Section(".orc_lookup")}
	if err := w.checkLayout(); err != nil {
		return nil, err
	}
	if err := w.chooseShifts(textEnd); err != nil {
		return nil, err
	}
	w.copyFile()
	for _, step := range []func() error{w.moveHeaders, w.moveSymbols, w.moveKallsyms, w.moveReferences} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	wide, err := input.Parse(w.draft)
	if err != nil {
		return nil, err
	}
	wide.Mode, wide.Narrow = f.Mode, f
	return wide, nil
}

func (w *widening) checkLayout() error {
	f := w.file
	isAt := func(name string, a addr.In) bool {
		s := f.Symbols.Lookup(name)
		return s != nil && s.Value == a
	}
	switch {
	case w.text == nil || w.text.Relocs == nil:
		return errors.New("it has no relocations")
	case f.Class != elf.ELFCLASS64 || f.Order != binary.LittleEndian || w.text.Start < kernelMap || !isAt("_etext", w.text.End):
		return errors.New("_etext is not the end of .text")
	case w.rodata == nil || len(w.rodata.Data) == 0 || w.rodata.Start < w.text.End || uint64(w.rodata.Offset-w.text.Offset) != uint64(w.rodata.Start-w.text.Start):
		return errors.New(".rodata does not follow .text")
	case w.lookup == nil && f.Symbols.Lookup("orc_lookup") != nil,
		w.lookup != nil && (w.lookup.Start < w.rodata.End || w.lookup.Data != nil || !isAt("orc_lookup_end", w.lookup.End) || w.lookup.End%extensionPage == 0):
		return errors.New("the end of .orc_lookup cannot be told from what follows it")
	}
	w.secondFrom = addr.Offset(len(f.Data))
	for _, s := range f.Sections {
		if !s.Loaded() || s == w.text || s.Size() == 0 {
			continue
		}
		if s.Start >= kernelMap && s.Start < w.rodata.Start || s.Data != nil && s.Offset < w.rodata.Offset {
			return fmt.Errorf("the section %q lies before .rodata", s.Name)
		}
		w.end = max(w.end, s.End)
		if w.lookup != nil && s.Data != nil && (s.Start > w.lookup.Start || s.Start < kernelMap) {
			w.secondFrom = min(w.secondFrom, s.Offset)
		}
	}
	return nil
}

func (w *widening) chooseShifts(textEnd addr.In) error {
	if textEnd < w.rodata.Start || (textEnd-w.rodata.Start)%hugePage != 0 {
		return fmt.Errorf("its text cannot end at %s", textEnd)
	}
	w.first = textEnd - w.rodata.Start
	w.second = w.first
	if w.lookup != nil {
		blocks := func(end addr.In) addr.In { return addr.AlignUp(end-w.text.Start, orcLookupBlock) / orcLookupBlock }
		w.lookupGrowth = 4 * (blocks(textEnd) - blocks(w.text.End))
		w.second += addr.AlignUp(w.lookupGrowth, hugePage)
	}
	if w.first > maxImageSize || w.end-kernelMap > maxImageSize || w.end-kernelMap+w.second > maxImageSize {
		return fmt.Errorf("it would take more than %d MiB", maxImageSize>>20)
	}
	return nil
}

// shiftAt is how far the byte at an address moves. Per-CPU addresses count from 0, and stay.
func (w *widening) shiftAt(a addr.In) addr.In {
	switch {
	case a < w.rodata.Start || a > kernelMap+maxImageSize:
		return 0
	case w.lookup == nil || a < w.lookup.End:
		return w.first
	}
	return w.second
}

// shiftOfEnd is shiftAt for an address that ends something.
func (w *widening) shiftOfEnd(a addr.In) addr.In {
	switch {
	case a == w.text.End:
		return w.rodata.Start + w.first - a
	case w.lookup != nil && a == w.lookup.End:
		return w.first + w.lookupGrowth
	}
	return w.shiftAt(a - 1)
}

func (w *widening) shiftOfSymbol(i input.SymbolIndex) addr.In {
	symbols := &w.file.Symbols
	s := &symbols.All[i]
	switch {
	case s.Value == w.text.End && symbols.Name(s) == "_etext", w.lookup != nil && s.Value == w.lookup.End:
		return w.shiftOfEnd(s.Value)
	case s.Value == w.text.End && symbols.Home(i) == w.text && symbols.Name(s) != "__start_rodata":
		return 0
	}
	return w.shiftAt(s.Value)
}

// shiftOfPhysical is shiftAt for a physical address.
func (w *widening) shiftOfPhysical(a uint64) uint64 { return uint64(w.shiftAt(kernelMap + addr.In(a))) }

func (w *widening) newOffset(o addr.Offset) addr.Offset {
	switch {
	case o < w.rodata.Offset:
		return o
	case o < w.secondFrom:
		return o + addr.Offset(w.first)
	}
	return o + addr.Offset(w.second)
}

// bytesOf returns a section's bytes in the new file.
func (w *widening) bytesOf(s *input.Section) []byte {
	return w.draft[w.newOffset(s.Offset):][:len(s.Data)]
}

func (w *widening) copyFile() {
	old := w.file.Data
	w.draft = make([]byte, len(old)+int(w.second))
	for _, part := range [][2]addr.Offset{{0, w.rodata.Offset}, {w.rodata.Offset, w.secondFrom}, {w.secondFrom, addr.Offset(len(old))}} {
		copy(w.draft[w.newOffset(part[0]):], old[part[0]:part[1]])
	}
	const int3 = 0xcc
	room := w.draft[w.text.Offset+addr.Offset(w.text.Size()) : w.newOffset(w.rodata.Offset)]
	for i := range room {
		room[i] = int3
	}
}

// edit changes the record that the old file has at an offset.
func edit[Record any](w *widening, at addr.Offset, change func(*Record)) error {
	var record Record
	if _, err := binary.Decode(w.file.Data[at:], binary.LittleEndian, &record); err != nil {
		return err
	}
	change(&record)
	_, err := binary.Encode(w.draft[w.newOffset(at):], binary.LittleEndian, &record)
	return err
}

func (w *widening) moveHeaders() error {
	header := &w.file.Header
	err := edit(w, 0, func(h *elf.Header64) {
		h.Entry += w.shiftOfPhysical(h.Entry) + uint64(w.shiftAt(w.file.Entry))
		h.Phoff = uint64(w.newOffset(addr.Offset(h.Phoff)))
		h.Shoff = uint64(w.newOffset(addr.Offset(h.Shoff)))
	})
	for i := range w.file.Segments {
		err = cmp.Or(err, edit(w, addr.Offset(header.Phoff)+addr.Offset(i)*addr.Offset(header.Phentsize), w.moveSegment))
	}
	for i, s := range w.file.Sections {
		err = cmp.Or(err, edit(w, addr.Offset(header.Shoff)+addr.Offset(i)*addr.Offset(header.Shentsize), func(h *elf.Section64) {
			h.Off = uint64(w.newOffset(s.Offset))
			h.Addr += uint64(w.shiftAt(s.Start))
			if s == w.text || s == w.lookup {
				h.Size += uint64(w.shiftOfEnd(s.End) - w.shiftAt(s.Start))
			}
		}))
	}
	return err
}

func (w *widening) moveSegment(h *elf.Prog64) {
	start := addr.In(h.Vaddr)
	shift := w.shiftAt(start)
	for _, size := range []*uint64{&h.Filesz, &h.Memsz} {
		if *size > 0 {
			*size += uint64(w.shiftOfEnd(start+addr.In(*size)) - shift)
		}
	}
	h.Off = uint64(w.newOffset(addr.Offset(h.Off)))
	h.Vaddr += uint64(shift)
	h.Paddr += w.shiftOfPhysical(h.Paddr) + uint64(w.shiftAt(addr.In(h.Paddr)))
}

func (w *widening) moveSymbols() error {
	const valueOffset = 8
	symbols := &w.file.Symbols
	table := w.bytesOf(symbols.Section)
	for i, s := range symbols.All {
		binary.LittleEndian.PutUint64(table[i*input.SymbolSize+valueOffset:], uint64(s.Value+w.shiftOfSymbol(input.SymbolIndex(i))))
	}
	return nil
}

func (w *widening) moveKallsyms() error {
	t := w.kallsyms
	if len(t.symbols) == 0 {
		return nil
	}
	symbols := slices.Clone(t.symbols)
	for i := range symbols {
		if s := &symbols[i]; s.symtabIndex != 0 {
			s.at += w.shiftOfSymbol(s.symtabIndex)
		} else {
			s.at += w.shiftAt(s.at)
		}
	}
	a, err := t.encode(sortKallsyms(symbols))
	for name, array := range map[string][]byte{"offsets": a.offsets, "names": a.names, "markers": a.markers, "seqs_of_names": a.byName} {
		if r, has := t.places[name]; has {
			home := w.file.SectionAt(r.Start)
			copy(w.bytesOf(home)[r.Start-home.Start:][:r.Size()], array)
		}
	}
	return err
}
