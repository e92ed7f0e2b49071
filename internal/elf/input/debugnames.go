package input

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
)

// CheckDebugFile returns an error if a separate debug file does not describe f.
func (f *File) CheckDebugFile(debug *File) error {
	own, has := f.BuildID()
	if theirs, hasToo := debug.BuildID(); has != nil && hasToo != nil && !bytes.Equal(own.Desc, theirs.Desc) {
		return fmt.Errorf("has the build-id %x, not %x; it belongs to another build", theirs.Desc, own.Desc)
	}
	if debug.Class != f.Class || debug.Order != f.Order || debug.Machine != f.Machine {
		return errors.New("is for another machine")
	}
	for _, theirs := range debug.Sections {
		if !theirs.Loaded() || theirs.Flags&elf.SHF_EXECINSTR == 0 || theirs.Size() == 0 {
			continue
		}
		if ours := f.SectionAt(theirs.Start); ours == nil || ours.Range != theirs.Range {
			return fmt.Errorf("has section %s in another place; it belongs to another build", theirs.Name)
		}
	}
	return nil
}

// TakeNames makes the symbols of a separate debug file f's Names. That file must stay open as long as f.
func (f *File) TakeNames(debug *File) error {
	if err := f.CheckDebugFile(debug); err != nil {
		return err
	}
	if len(debug.Symbols.All) == 0 {
		return errors.New("has no symbol table")
	}
	counterparts := map[*Section]uint16{}
	names := debug.Symbols
	names.file = f
	names.extended = nil
	names.All = slices.Clone(names.All)
	for i := range names.All {
		theirs := debug.Symbols.Home(SymbolIndex(i))
		if theirs == nil {
			continue
		}
		if _, known := counterparts[theirs]; !known {
			counterparts[theirs] = f.counterpart(theirs)
		}
		names.All[i].Shndx = counterparts[theirs]
	}
	f.Names = &names
	return nil
}

// counterpart returns the number in f of a debug file's section, or SHN_ABS.
func (f *File) counterpart(theirs *Section) uint16 {
	ours := f.findSection(func(s *Section) bool { return s.Loaded() && s.Range == theirs.Range && s.Flags == theirs.Flags })
	if theirs.Flags&elf.SHF_EXECINSTR != 0 {
		ours = f.SectionAt(theirs.Start)
	}
	if ours == nil || ours.Index >= SectionIndex(elf.SHN_LORESERVE) {
		return uint16(elf.SHN_ABS)
	}
	return uint16(ours.Index)
}
