package kernel

// Four sources name the fields that widening changes, and the first that knows a field decides:
// the kernel's tables, whose relocations are stale once the build has sorted them; Xen's
// notes; the relocations; and decoding, as relocations from a KASLR list lack distances.

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

// sectionFields changes the fields of one section, each at most once.
type sectionFields struct {
	*widening
	section *input.Section
	bytes   []byte
	// settled marks the bytes of the fields that were dealt with.
	settled []bool
	err     error
}

func (w *widening) moveReferences() error {
	starts := w.symbolAddresses()
	for _, s := range w.file.Sections {
		if len(s.Data) == 0 || !s.Loaded() && s.Relocs == nil {
			continue
		}
		f := &sectionFields{widening: w, section: s, bytes: w.bytesOf(s), settled: make([]bool, len(s.Data))}
		if s.Loaded() {
			f.followTables()
		}
		if s.Type == elf.SHT_NOTE {
			f.followXenNotes()
		}
		if err := f.followRelocs(); err != nil {
			return err
		}
		if s.IsCode() {
			f.followCode(starts)
		}
		if f.err != nil {
			return f.err
		}
	}
	return nil
}

// symbolAddresses returns the values of all symbols, sorted and each once.
func (w *widening) symbolAddresses() []addr.In {
	values := make([]addr.In, len(w.file.Symbols.All))
	for i, s := range w.file.Symbols.All {
		values[i] = s.Value
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func (f *sectionFields) fail(at addr.In) {
	if f.err == nil {
		f.err = fmt.Errorf("it is not certain what the field at %s in %q names", at, f.section.Name)
	}
}

func (f *sectionFields) holds(at addr.In, field isa.Field) bool {
	return field != isa.NoField && f.section.Contains(at) && uint64(f.section.End-at) >= uint64(field.Size())
}

func (f *sectionFields) isOpen(at addr.In, field isa.Field) bool {
	return !slices.Contains(f.settled[at-f.section.Start:][:field.Size()], true)
}

// follow changes a field whose target moves by shift.
func (f *sectionFields) follow(at addr.In, field isa.Field, shift addr.In) {
	if !f.isOpen(at, field) {
		return
	}
	offset := int(at - f.section.Start)
	for i := range field.Size() {
		f.settled[offset+i] = true
	}
	if field.Relative() {
		shift -= f.shiftAt(at)
	}
	if b := f.bytes[offset:]; !field.Put(b, field.Get(b)+int64(shift)) {
		f.fail(at)
	}
}

func (f *sectionFields) followTables() {
	for _, t := range f.entryTables {
		if !f.section.Contains(t.Start) {
			continue
		}
		for slot := range t.slots() {
			e := t.entry(slot)
			for i, field := range t.layout.fields {
				// A field of zeros, which is padding or names nothing, stays so.
				f.follow(e.at+addr.In(field.offset), field.form, f.shiftAt(e.address(i)))
			}
		}
	}
	if f.section == f.orc.places {
		for at := f.section.Start; at < f.section.End; at += orcPlaceSize {
			place := isa.Rel32.Address(f.section.From(at), at)
			// A row at the end of a section ends its last function.
			f.follow(at, isa.Rel32, f.shiftAt(place-1))
		}
	}
}

func (f *sectionFields) followXenNotes() {
	for _, x := range XenFields(f.section) {
		switch {
		case !x.Physical && x.Size == 8:
			f.follow(x.At, isa.Abs64, f.shiftAt(isa.Abs64.Address(f.section.From(x.At), x.At)))
		case x.Physical && x.Size >= 4:
			f.follow(x.At, isa.Abs32, addr.In(f.shiftOfPhysical(uint64(isa.Abs32.Get(f.section.From(x.At))))))
		}
	}
}

// followRelocs also moves the relocations themselves. Their addends stay right, as their symbols move.
func (f *sectionFields) followRelocs() error {
	s := f.section
	if s.Relocs == nil || s.Flags&elf.SHF_COMPRESSED != 0 {
		return nil
	}
	if s.Relocs.Type != elf.SHT_RELA || s.Relocs.Flags&elf.SHF_COMPRESSED != 0 || f.file.SymbolsOf(s.Relocs) != &f.file.Symbols {
		return fmt.Errorf("the relocations of %q have an unknown form", s.Name)
	}
	relocs, err := f.file.ReadRelocs(s.Relocs)
	if err != nil {
		return err
	}
	stored := f.bytesOf(s.Relocs)
	for i := range relocs {
		r := &relocs[i]
		binary.LittleEndian.PutUint64(stored[i*input.RelocSize:], uint64(r.At+f.shiftAt(r.At)))
		kind := f.arch.Reloc(r.Type())
		switch {
		case r.Type() == 0:
		case kind.Class != isa.Direct || !f.holds(r.At, kind.Field):
			if s.Loaded() {
				f.fail(r.At)
			}
		case f.isOpen(r.At, kind.Field):
			if s.Loaded() && !f.isCertain(r, kind.Field) {
				f.fail(r.At)
			}
			f.follow(r.At, kind.Field, f.shiftOfSymbol(r.Symbol()))
		}
	}
	return nil
}

// isCertain reports whether a field holds what its relocation says, and whether that address moves as the symbol does.
// The second fails where a recovered relocation was given a symbol on the wrong side of a border.
func (f *sectionFields) isCertain(r *input.Reloc, field isa.Field) bool {
	symbol := f.file.Symbols.All[r.Symbol()].Value
	target, value := symbol+addr.In(r.Addend), field.Address(f.section.From(r.At), r.At)
	if uint32(value) != uint32(target) {
		return false
	}
	if symbol >= kernelMap && target < maxImageSize {
		target += kernelMap // a physical address
	}
	if field.Relative() && f.section.IsCode() {
		target += addr.In(field.Size())
	}
	isEnd := symbol == f.text.End || f.lookup != nil && symbol == f.lookup.End
	inImage := target >= f.text.Start && target <= f.end
	// The kernel also names the last byte of its text, and the gap behind it only through _etext.
	nearTextEnd := target >= f.text.End-1 && target < f.rodata.Start && !field.Relative()
	return isEnd || !inImage || !nearTextEnd && f.shiftAt(target) == f.shiftAt(symbol)
}

// followCode decodes a section from each of its symbols, for the distances that have no relocation.
func (f *sectionFields) followCode(symbols []addr.In) {
	var pvh addr.Range
	if s := f.file.Symbols.Lookup("pvh_start_xen"); s != nil {
		pvh = addr.Range{Start: s.Value, End: s.Value + addr.In(max(s.Size, 1))}
	}
	for r := (addr.Range{Start: f.section.Start}); r.Start < f.section.End; r.Start = r.End {
		r.End = f.section.End
		if next, _ := slices.BinarySearch(symbols, r.Start+1); next < len(symbols) {
			r.End = min(r.End, symbols[next])
		}
		if r.Overlaps(pvh) {
			f.searchDistances(r, symbols, pvh.Start)
		} else {
			f.decodeDistances(r)
		}
	}
}

func (f *sectionFields) decodeDistances(r addr.Range) {
	var inst isa.Inst
	for at := r.Start; at < r.End; at += addr.In(max(inst.Len, 1)) {
		f.arch.Decode(f.section.From(at), at, &inst)
		if inst.Flow == isa.Invalid || inst.Field != isa.Rel32 {
			continue
		}
		field := at + addr.In(inst.FieldOffset)
		switch target := inst.Target; {
		case !f.isOpen(field, inst.Field):
		case target == f.text.End && inst.TakesAddress:
			f.follow(field, inst.Field, f.shiftOfEnd(target))
		case f.shiftAt(target) == f.shiftAt(at):
		case target >= f.text.Start && target <= f.end || f.isPerCPU(target):
			f.follow(field, inst.Field, f.shiftAt(target))
		}
	}
}

func (w *widening) isPerCPU(a addr.In) bool {
	s := w.file.SectionAt(a)
	return s != nil && s.Start < kernelMap
}

// searchDistances is for the PVH entry, which starts in 32-bit code. It takes all that
// is the distance to a symbol, either from the entry or from the end of the field.
func (f *sectionFields) searchDistances(r addr.Range, symbols []addr.In, entry addr.In) {
	for at := r.Start; at+4 <= r.End; at++ {
		distance := addr.In(isa.Rel32.Get(f.section.From(at)))
		for _, target := range []addr.In{entry + distance, at + 4 + distance} {
			if _, named := slices.BinarySearch(symbols, target); named && target >= f.text.Start && f.shiftAt(target) != f.shiftAt(at) {
				f.follow(at, isa.Rel32, f.shiftAt(target))
			}
		}
	}
}
