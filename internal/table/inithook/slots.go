package inithook

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

const wordSize = 8

// Source is where the address in a slot was read from.
type Source string

// The sources.
const (
	Relative Source = "relative relocation"
	Packed   Source = "packed relative relocation"
	Symbolic Source = "symbolic relocation"
	Static   Source = "static relocation"
	Word     Source = "stored address"
)

// Slot is one entry of DT_INIT_ARRAY.
type Slot struct {
	At     addr.In
	Source Source
	// Target is the function in the slot, unless Err says why that is not known.
	Target addr.In
	Err    error

	// The slot's RELA or REL relocation, if it has one.
	relocs     *input.Section
	relocIndex int
}

// InitArraySlots resolves every slot of DT_INIT_ARRAY. It returns none only if the file lacks that tag.
func InitArraySlots(f *input.File, arch isa.Arch) ([]Slot, error) {
	start := f.DynamicEntry(elf.DT_INIT_ARRAY)
	if start == nil {
		return nil, nil
	}
	var size uint64
	if entry := f.DynamicEntry(elf.DT_INIT_ARRAYSZ); entry != nil {
		size = entry.Value
	}
	if size < wordSize {
		return nil, fmt.Errorf("DT_INIT_ARRAY has no whole slot, as its size is %d bytes; add a constructor", size)
	}
	at := addr.In(start.Value)
	section := f.SectionAt(at)
	if section == nil || size > uint64(section.End-at) {
		return nil, fmt.Errorf("DT_INIT_ARRAY, of %d bytes at %#x, lies in no section; the file is damaged", size, start.Value)
	}
	a := array{f, arch, section, make([]Slot, size/wordSize)}
	for i := range a.slots {
		place := at + addr.In(i*wordSize)
		word, _ := f.WordAt(place)
		a.slots[i] = Slot{At: place, Source: Word, Target: addr.In(word)}
	}
	// Each source overrules those before it.
	for _, read := range []func() error{a.readStatic, a.readPacked, a.readDynamic} {
		if err := read(); err != nil {
			return nil, err
		}
	}
	for i := range a.slots {
		slot := &a.slots[i]
		if home := f.SectionAt(slot.Target); slot.Err == nil && (home == nil || !home.IsCode()) {
			slot.Err = fmt.Errorf("its %s gives %#x, which is not in this file's code", slot.Source, uint64(slot.Target))
		}
		if slot.Err != nil {
			slot.Err = fmt.Errorf("slot %d of DT_INIT_ARRAY: %w; put a constructor of this file first", i, slot.Err)
		}
	}
	return a.slots, nil
}

// array is DT_INIT_ARRAY while it is being resolved.
type array struct {
	file    *input.File
	arch    isa.Arch
	section *input.Section
	slots   []Slot
}

func (a array) slotAt(at addr.In) *Slot {
	offset := uint64(at - a.slots[0].At)
	if offset%wordSize != 0 || offset/wordSize >= uint64(len(a.slots)) {
		return nil
	}
	return &a.slots[offset/wordSize]
}

func (a array) readStatic() error {
	relocs, err := a.file.StaticRelocs(a.section)
	if err != nil {
		return err
	}
	for _, r := range relocs {
		slot := a.slotAt(r.At)
		if slot == nil || a.arch.Reloc(r.Type()).Class != isa.Direct || !a.file.Symbols.InCode(r.Symbol()) {
			continue
		}
		// A word that says otherwise, such as a PLT entry's address, is what runs.
		if sum := a.file.Symbols.All[r.Symbol()].Value + addr.In(r.Addend); slot.Target == 0 || slot.Target == sum {
			slot.Source, slot.Target = Static, sum
		}
	}
	return nil
}

func (a array) readPacked() error {
	for _, s := range a.file.LoadedSections() {
		if s.Type != input.TypeRELR {
			continue
		}
		places, err := a.file.PackedRelocs(s)
		if err != nil {
			return err
		}
		for _, at := range places {
			if slot := a.slotAt(at); slot != nil {
				word, _ := a.file.WordAt(at)
				slot.Source = Packed
				slot.Target = addr.In(word)
			}
		}
	}
	return nil
}

func (a array) readDynamic() error {
	for _, s := range a.file.DynamicRelocSections() {
		relocs, err := a.file.DynamicRelocs(s)
		if err != nil {
			return err
		}
		for i, r := range relocs {
			slot := a.slotAt(r.At)
			if slot == nil || r.Type() == 0 {
				continue
			}
			slot.relocs, slot.relocIndex = s, i
			if a.arch.Reloc(r.Type()).Class == isa.LoadBase {
				slot.Source = Relative
				slot.Target = addr.In(r.Addend)
				slot.Err = nil
			} else {
				slot.Source = Symbolic
				slot.Target, slot.Err = symbolicTarget(a.file.SymbolsOf(s), r)
			}
		}
	}
	return nil
}

func symbolicTarget(symbols *input.SymbolTable, r input.Reloc) (addr.In, error) {
	if r.Symbol() == 0 {
		return 0, errors.New("its relocation is not relative and has no symbol")
	}
	symbol := &symbols.All[r.Symbol()]
	// Assembly often leaves a function without a type.
	if !symbols.InCode(r.Symbol()) || symbol.IsIndirect() || symbol.Type() == elf.STT_OBJECT {
		return 0, fmt.Errorf("its symbol %q is no function of this file", symbols.Name(symbol))
	}
	return symbol.Value + addr.In(r.Addend), nil
}
