// Package stock converts between the kernel inside a distribution's vmlinuz and
// a vmlinux that has kept its symbols and relocations.
//
// The payload of a vmlinuz is a stripped ELF file and then the KASLR list. The
// kernel's own symbol table, kallsyms, gives the symbols, and decoding gives
// their types and sizes. The list has every field that holds an address, and
// decoding finds those in code that hold a distance. The distances outside code
// get no relocations: those that name code lie in the tables that package kernel knows.
package stock

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/machines"
)

// kernelMap is the virtual address of physical address 0, before KASLR.
const kernelMap addr.In = 0xffffffff80000000

// image is a stripped kernel, with what has been found out about it.
type image struct {
	file *input.File
	arch isa.Arch
	text *input.Section
	// sections are those in the kernel's mapping, by address. perCPU is the one at address 0, or nil.
	sections []*input.Section
	perCPU   *input.Section
	// record is nil unless Payload made the file.
	record *record

	symbols []symbol // by address
	byName  map[string]*symbol
	// arrays are those of kallsyms, by their names less "kallsyms_".
	arrays map[string]addr.Range
	// fields hold an address or a distance, and are in the order of their places.
	fields []field
}

// Recover makes a vmlinux of the unpacked payload of a vmlinuz. If no KASLR list
// follows the ELF file, the result has symbols but no relocations.
func Recover(payload []byte) ([]byte, error) {
	m, err := open(payload)
	if err != nil {
		return nil, err
	}
	end := elfEnd(m.file)
	list, err := parseList(payload[end:])
	if err != nil {
		return nil, err
	}
	if err := m.readSymbols(); err != nil {
		return nil, err
	}
	distances, err := m.readCode()
	if err != nil {
		return nil, err
	}
	if list != nil {
		if err := m.findFields(list, distances); err != nil {
			return nil, err
		}
		if err := m.nameFields(); err != nil {
			return nil, err
		}
	}
	return m.vmlinux(payload[:end]), nil
}

func open(payload []byte) (*image, error) {
	f, err := input.Parse(payload)
	if err != nil {
		return nil, err
	}
	if err := checkKernel(f); err != nil {
		return nil, err
	}
	if f.Symbols.Section != nil || slices.ContainsFunc(f.Sections, func(s *input.Section) bool { return s.IsCode() && s.Relocs != nil }) {
		return nil, errors.New("is a kernel that has kept some of its symbols or relocations; use the unstripped vmlinux, or the vmlinuz")
	}
	m := &image{file: f, text: f.Section(".text"), perCPU: perCPUSection(f)}
	m.arch, err = machines.For(f)
	if err != nil {
		return nil, err
	}
	for _, s := range f.Sections[1:] {
		if s.Loaded() && s.Start >= kernelMap && s.Size() > 0 {
			m.sections = append(m.sections, s)
		}
	}
	slices.SortStableFunc(m.sections, func(a, b *input.Section) int { return cmp.Compare(a.Start, b.Start) })
	m.record, err = readRecord(f)
	return m, err
}

// checkKernel refuses a file that is not laid out as an x86-64 kernel.
func checkKernel(f *input.File) error {
	const maxSections = 1000
	if f.Machine != elf.EM_X86_64 || f.Class != elf.ELFCLASS64 || f.Order != binary.LittleEndian {
		return fmt.Errorf("is a kernel for %v; only those for x86-64 can be rewritten", f.Machine)
	}
	if text := f.Section(".text"); text == nil || !text.IsCode() || text.Start < kernelMap || len(f.Sections) > maxSections {
		return errors.New("lacks the section headers of an x86-64 kernel; use the vmlinuz as it was built, or the unstripped vmlinux")
	}
	for _, s := range f.LoadedSections() {
		if s.Start < kernelMap && (s != perCPUSection(f) || s.IsCode()) {
			return fmt.Errorf("section %q lies outside the kernel's addresses; the file is damaged", s.Name)
		}
	}
	return f.CheckLoadable()
}

// perCPUSection returns the per-CPU data if it is linked at address 0, as it is with SMP before Linux 6.15.
func perCPUSection(f *input.File) *input.Section {
	if s := f.Section(".data..percpu"); s != nil && s.Start == 0 && s.Loaded() && len(s.Data) > 0 {
		return s
	}
	return nil
}

// perCPULoad returns the address at which boot finds the per-CPU data.
func perCPULoad(f *input.File) addr.In {
	for _, s := range f.Segments {
		if s.Type == elf.PT_LOAD && s.Addr == 0 {
			return kernelMap + addr.In(s.Physical)
		}
	}
	return 0
}

// elfEnd returns the offset behind the last byte that the headers describe.
func elfEnd(f *input.File) uint64 {
	end := f.Header.Shoff + uint64(len(f.Sections))*uint64(f.Header.Shentsize)
	end = max(end, f.Header.Phoff+uint64(len(f.Segments))*uint64(f.Header.Phentsize))
	for _, s := range f.Sections {
		if len(s.Data) > 0 {
			end = max(end, uint64(s.Offset)+uint64(len(s.Data)))
		}
	}
	for _, s := range f.Segments {
		if s.FileSize > 0 {
			end = max(end, uint64(s.Offset)+s.FileSize)
		}
	}
	return min(end, uint64(len(f.Data)))
}

// sectionBefore returns the last section that starts at or before an address, or nil.
func (m *image) sectionBefore(a addr.In) *input.Section {
	i := sort.Search(len(m.sections), func(i int) bool { return m.sections[i].Start > a })
	if i == 0 {
		return nil
	}
	return m.sections[i-1]
}

// isInImage reports whether an address lies between the start of the text and the end of the last section.
func (m *image) isInImage(a addr.In) bool {
	return m.text.Start <= a && a <= m.sections[len(m.sections)-1].End
}
