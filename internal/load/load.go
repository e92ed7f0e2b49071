// Package load makes the program model of a file: it refuses what cannot be
// rewritten, picks the tables, and runs the steps of lifting in their order.
package load

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/machines"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/mapnote"
	"github.com/gobolt/gobolt/internal/memdump"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/kernel"
	"github.com/gobolt/gobolt/internal/table/user"
)

// CountersSection is the section by which an instrumented file is known.
const CountersSection = ".gobolt.counters"

// maxSections leaves room for those that a rewrite adds, below the indexes that ELF reserves.
const maxSections = 65250

// Loaded is a program whose functions have their treatments.
type Loaded struct {
	Program *program.Program
	Lifter  *lift.Lifter
	Tables  []table.Table
	// Kernel is nil for a program or library.
	Kernel   *kernel.Kernel
	Warnings []string
}

// Program lifts a file. restrict may pin parts, as the tables do.
func Program(pool parallel.Pool, f *elffile.File, restrict func(*program.Program)) (*Loaded, error) {
	arch, err := admit(f)
	if err != nil {
		return nil, err
	}
	l := &Loaded{}
	var terms program.Terms
	var known []addr.Range // what tables show to be code
	if kernel.Is(f) {
		if l.Kernel, err = kernel.Open(f, arch); err != nil {
			return nil, err
		}
		terms = program.Terms{Validated: true, Confined: true, Unrelocated: !HasCodeRelocs(f)}
		l.Tables, known = append(l.Kernel.Tables(), user.CommonTables(kernel.DataPointers())...), l.Kernel.Stretches()
	} else {
		frames, err := user.ReadFrames(f)
		if err != nil {
			return nil, err
		}
		patchable, err := user.ReadPatchableEntries(f, arch)
		if err != nil {
			return nil, err
		}
		terms.Unrelocated, terms.DemandsMarks = !HasCodeRelocs(f), f.Property(arch.Traits().MarksProperty)&1 != 0
		terms.CopiesFrom = mapnote.CopiesFrom(f)
		l.Tables, known = user.Tables(frames, patchable), append(frames.Ranges(), patchable.Prefixes...)
	}
	if l.Program, err = lift.Discover(f, arch, known, terms); err != nil {
		return nil, err
	}
	if l.Lifter, err = lift.Scan(pool, l.Program); err != nil {
		return nil, err
	}
	l.Program.Pointers = make([]program.Pointer, 0, pointerBound(f))
	restrict(l.Program)
	in := &table.Input{Program: l.Program, Lifter: l.Lifter, Pool: pool}
	for _, t := range l.Tables {
		if err := t.Read(in); err != nil {
			return nil, err
		}
	}
	l.Warnings = in.Warnings
	f.ReleaseAll()
	return l, l.Lifter.Classify()
}

// admit returns the file's instruction set, or why the file cannot be rewritten.
func admit(f *elffile.File) (isa.Arch, error) {
	switch f.Type {
	case elf.ET_EXEC, elf.ET_DYN:
	case elf.ET_REL:
		if kernel.IsModule(f) {
			return nil, errors.New("is a kernel module, which cannot be rewritten; build it into the kernel, and use vmlinux")
		}
		return nil, errors.New("is an object file; link it first")
	default:
		return nil, fmt.Errorf("is of type %s, not a program or shared library", f.Type)
	}
	arch, err := machines.For(f)
	if err != nil {
		return nil, err
	}
	if !arch.Traits().Kernels && kernel.Is(f) {
		return nil, fmt.Errorf("is a kernel for %s; only those for x86-64 can be rewritten", arch.Name())
	}
	if len(f.Sections) == 0 {
		return nil, errors.New("has no section headers; use the file as it was before they were removed")
	}
	if len(f.Sections) > maxSections {
		return nil, fmt.Errorf("has %d sections, and the limit is %d; link it so that they are merged, as without --unique", len(f.Sections), maxSections)
	}
	if f.Section(".gopclntab") != nil || f.Section(".go.buildinfo") != nil || f.Section(".note.go.buildid") != nil || f.Symbols.Lookup("runtime.pclntab") != nil {
		return nil, errors.New("is a Go binary, whose runtime has tables of code addresses that cannot be rewritten; use go build -pgo instead")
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
	if len(f.Symbols.All) == 0 && kernel.Is(f) {
		return nil, errors.New("is a kernel without symbols, which --debug-file cannot make up for; " +
			"give the unstripped vmlinux as the input, from the top of the build tree or from the kernel's debug package")
	}
	return arch, nil
}

// HasCodeRelocs reports whether the file's text has kept its static relocations. Those of
// other sections prove nothing: tools that strip by name miss some, as a kernel's build does.
func HasCodeRelocs(f *elffile.File) bool {
	return slices.ContainsFunc(f.Sections, func(s *elffile.Section) bool {
		return s.IsCode() && strings.HasPrefix(s.Name, ".text") && s.Relocs != nil && s.Relocs.Type != elf.SHT_REL
	})
}

// pointerBound is about the most pointers to code that the file's data can
// hold. Room that is not used takes no memory, while growing a list would.
func pointerBound(f *elffile.File) int {
	var size uint64
	for _, s := range f.LoadedSections() {
		if s.IsDynamicRelocs() {
			size += 2 * s.Size()
		} else if s.Relocs != nil && !s.IsCode() {
			size += s.Relocs.Size()
		}
	}
	return int(size / elffile.RelocSize)
}
