package load

import (
	"debug/elf"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/machines"
	"github.com/gobolt/gobolt/internal/profile/memdump"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// CountersSection is the section by which an instrumented file is known.
const CountersSection = ".gobolt.counters"

// maxSections leaves room for those that a rewrite adds, below the indexes that ELF reserves.
const maxSections = 65250

// admit returns the file's instruction set, or why the file cannot be rewritten.
func admit(f *input.File) (isa.Arch, error) {
	switch f.Type {
	case elf.ET_EXEC, elf.ET_DYN:
	case elf.ET_REL:
		if kernel.IsModule(f) {
			return nil, fmt.Errorf("is a kernel module for %s; only those for x86-64 can be rewritten", machines.Name(f))
		}
		return nil, errors.New("is an object file; link it first")
	default:
		return nil, fmt.Errorf("is of type %s, not a program or shared library", f.Type)
	}
	arch, err := machines.For(f)
	if err != nil {
		return nil, err
	}
	if len(f.Sections) == 0 {
		return nil, errors.New("has no section headers; use the file as it was before they were removed")
	}
	if len(f.Sections) > maxSections {
		return nil, fmt.Errorf("has %d sections, and the limit is %d; link it so that they are merged, as without --unique", len(f.Sections), maxSections)
	}
	text := f.Section(".text")
	if text == nil || !text.IsCode() {
		return nil, errors.New("has no code in a section .text")
	}
	if err := f.CheckLoadable(); err != nil {
		return nil, err
	}
	if err := f.CheckRelocForms(); err != nil {
		return nil, err
	}
	if f.Section(CountersSection) != nil || f.Section(memdump.LocatorSection) != nil {
		return nil, errors.New("is instrumented; use the file that it was made from")
	}
	return arch, nil
}
