package elftest

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
)

const (
	pageSize    = 0x1000
	fixedBase   = 0x400000
	kernelBase  = 0xffffffff81000000
	headerSize  = 64
	segmentSize = 56
	maxSegments = 10
	entrySize   = 24 // of a symbol, and of a relocation
)

// section is one section of the file. Its size is final before any address is known.
type section struct {
	name  string
	kind  elf.SectionType
	flags elf.SectionFlag
	link  string // the section that sh_link names
	info  int
	data  []byte

	labels  []label
	symbols []symbol
	refs    []ref
	// fill, if set, returns the data once all has its address.
	fill func() []byte

	index        int
	addr, offset uint64
}

type label struct {
	name   string
	offset int
}

type symbol struct {
	name   string
	kind   elf.SymType
	size   int
	framed bool
}

// ref is a field that is filled in once the labels have addresses.
type ref struct {
	offset, size int
	reloc        elf.R_X86_64
	target, base string
}

func (r ref) isRelative() bool {
	return r.reloc == elf.R_X86_64_PC8 || r.reloc == elf.R_X86_64_PC32 || r.reloc == elf.R_X86_64_PLT32
}

func (s *section) label(name string) { s.labels = append(s.labels, label{name, len(s.data)}) }

// linker makes one file.
type linker struct {
	Program
	sections []*section
	addrs    map[string]addr.In
	homes    map[string]*section // by label
}

func link(p Program) ([]byte, map[string]addr.In, error) {
	p.PIE = p.PIE || p.Library
	if p.Kernel {
		p.Text = Seq(Symbol("_stext"), Func("startup_64", Ret()), p.Text)
	}
	l := &linker{Program: p, addrs: map[string]addr.In{}, homes: map[string]*section{}}
	text := l.add(".text", elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_EXECINSTR, p.Text)
	if p.ReadOnly != nil {
		l.add(".rodata", elf.SHT_PROGBITS, elf.SHF_ALLOC, p.ReadOnly)
	}
	l.add(".data", elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_WRITE, Seq(p.Data, Align(8), Word(0)))
	if p.BuildID != nil {
		const gnuBuildID = 3
		header := encode([]uint32{4, uint32(len(p.BuildID)), gnuBuildID})
		l.add(".note.gnu.build-id", elf.SHT_NOTE, elf.SHF_ALLOC, Seq(Bytes(header...), Bytes('G', 'N', 'U', 0), Bytes(p.BuildID...), Align(4)))
	}
	if p.Frames {
		l.addFrames(text)
	}
	if p.PIE || p.Imports != nil || p.Init != "" || p.InitArray != nil {
		l.addDynamic()
	}
	segments, err := l.place()
	if err != nil {
		return nil, nil, err
	}
	for _, s := range l.sections {
		if err := l.resolve(s); err != nil {
			return nil, nil, err
		}
	}
	if !p.Stripped {
		l.addSymbols()
	}
	return l.write(segments), l.addrs, nil
}

func (l *linker) add(name string, kind elf.SectionType, flags elf.SectionFlag, contents Item) *section {
	s := &section{name: name, kind: kind, flags: flags, index: len(l.sections) + 1}
	Seq(Label(name), contents)(s)
	l.sections = append(l.sections, s)
	return s
}

// addFilled adds a section whose contents depend on addresses, though its size must not.
func (l *linker) addFilled(name string, kind elf.SectionType, flags elf.SectionFlag, fill func() []byte) *section {
	s := l.add(name, kind, flags, Bytes(fill()...))
	s.fill = fill
	return s
}

func (l *linker) section(name string) *section {
	if i := slices.IndexFunc(l.sections, func(s *section) bool { return s.name == name }); i >= 0 {
		return l.sections[i]
	}
	return nil
}

func (l *linker) at(label string) uint64 { return uint64(l.addrs[label]) }

// segmentOf sorts sections as linkers do: the loader's tables, code, constants, and data.
func segmentOf(s *section) (rank int, flags elf.ProgFlag) {
	switch {
	case s.flags&elf.SHF_WRITE != 0:
		return 3, elf.PF_R | elf.PF_W
	case s.flags&elf.SHF_EXECINSTR != 0:
		return 1, elf.PF_R | elf.PF_X
	case s.kind == elf.SHT_PROGBITS && s.name != ".interp":
		return 2, elf.PF_R
	}
	return 0, elf.PF_R
}

// place gives each section and label its address, and returns the program headers.
func (l *linker) place() ([]elf.Prog64, error) {
	slices.SortStableFunc(l.sections, func(a, b *section) int {
		first, _ := segmentOf(a)
		second, _ := segmentOf(b)
		return cmp.Compare(first, second)
	})
	base := uint64(fixedBase)
	if l.PIE {
		base = 0
	} else if l.Kernel {
		base = kernelBase
	}
	end := uint64(headerSize + maxSegments*segmentSize)
	loads := []elf.Prog64{segment(elf.PT_LOAD, elf.PF_R, 0, base, end, pageSize)}
	lastRank := 0
	for i, s := range l.sections {
		rank, flags := segmentOf(s)
		if rank != lastRank {
			end = alignUp(end, pageSize)
			loads = append(loads, segment(elf.PT_LOAD, flags, end, base+end, 0, pageSize))
			lastRank = rank
		}
		s.index = i + 1
		s.offset = alignUp(end, s.align())
		s.addr = base + s.offset
		end = s.offset + uint64(len(s.data))
		load := &loads[len(loads)-1]
		load.Filesz = end - load.Off
		load.Memsz = load.Filesz
		for _, label := range s.labels {
			if l.homes[label.name] != nil {
				return nil, fmt.Errorf("the label %s is defined twice", label.name)
			}
			l.homes[label.name] = s
			l.addrs[label.name] = addr.In(s.addr) + addr.In(label.offset)
		}
	}
	over := func(kind elf.ProgType, flags elf.ProgFlag, name string) []elf.Prog64 {
		s := l.section(name)
		if s == nil {
			return nil
		}
		return []elf.Prog64{segment(kind, flags, s.offset, s.addr, uint64(len(s.data)), s.align())}
	}
	segments := slices.Concat(
		[]elf.Prog64{{}},
		over(elf.PT_INTERP, elf.PF_R, ".interp"),
		loads,
		over(elf.PT_DYNAMIC, elf.PF_R|elf.PF_W, ".dynamic"),
		over(elf.PT_NOTE, elf.PF_R, ".note.gnu.build-id"),
		over(elf.PT_GNU_EH_FRAME, elf.PF_R, ".eh_frame_hdr"),
		[]elf.Prog64{segment(elf.PT_GNU_STACK, elf.PF_R|elf.PF_W, 0, 0, 0, 16)})
	segments[0] = segment(elf.PT_PHDR, elf.PF_R, headerSize, base+headerSize, uint64(len(segments))*segmentSize, 8)
	return segments, nil
}

func (s *section) align() uint64 {
	switch {
	case s.flags&elf.SHF_EXECINSTR != 0:
		return 16
	case s.kind == elf.SHT_NOTE:
		return 4
	}
	return 8
}

func segment(kind elf.ProgType, flags elf.ProgFlag, offset, at, size, align uint64) elf.Prog64 {
	return elf.Prog64{Type: uint32(kind), Flags: uint32(flags), Off: offset, Vaddr: at, Paddr: at, Filesz: size, Memsz: size, Align: align}
}

// resolve fills in all that depends on addresses.
func (l *linker) resolve(s *section) error {
	if s.fill != nil {
		s.data = s.fill()
	}
	for _, r := range s.refs {
		if l.homes[r.target] == nil || r.base != "" && l.homes[r.base] == nil {
			return fmt.Errorf("%s names the label %q or %q, which is not defined", s.name, r.target, r.base)
		}
		value := int64(l.at(r.target) - l.baseOf(s, r))
		if r.size == 1 && value != int64(int8(value)) {
			return fmt.Errorf("%s is too far for a short jump", r.target)
		}
		copy(s.data[r.offset:], encode(value)[:r.size])
	}
	return nil
}

// baseOf returns what a field is added to.
func (l *linker) baseOf(s *section, r ref) uint64 {
	switch {
	case r.base != "":
		return l.at(r.base)
	case r.isRelative():
		return s.addr + uint64(r.offset+r.size)
	}
	return 0
}

func (l *linker) write(segments []elf.Prog64) []byte {
	namesSection := l.add(".shstrtab", elf.SHT_STRTAB, 0, nil)
	names := stringTable{0}
	headers := make([]elf.Section64, 1+len(l.sections))
	for _, s := range l.sections {
		headers[s.index].Name = names.add(s.name)
	}
	namesSection.data = names

	file := make([]byte, headerSize+maxSegments*segmentSize)
	padTo := func(offset uint64) { file = append(file, make([]byte, offset-uint64(len(file)))...) }
	for _, s := range l.sections {
		if s.flags&elf.SHF_ALLOC == 0 {
			s.offset = alignUp(uint64(len(file)), s.align())
		}
		padTo(s.offset)
		file = append(file, s.data...)
		headers[s.index] = l.header(s, headers[s.index].Name)
	}
	padTo(alignUp(uint64(len(file)), 8))

	header := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1, Entry: l.at("_start"),
		Ehsize: headerSize, Phoff: headerSize, Phentsize: segmentSize, Phnum: uint16(len(segments)),
		Shoff: uint64(len(file)), Shentsize: headerSize, Shnum: uint16(len(headers)), Shstrndx: uint16(namesSection.index)}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01") // 64 bits, little-endian, version 1
	if l.PIE {
		header.Type = uint16(elf.ET_DYN)
	}
	copy(file, encode(header))
	copy(file[headerSize:], encode(segments))
	return append(file, encode(headers)...)
}

func (l *linker) header(s *section, name uint32) elf.Section64 {
	h := elf.Section64{Name: name, Type: uint32(s.kind), Flags: uint64(s.flags), Addr: s.addr, Off: s.offset,
		Size: uint64(len(s.data)), Info: uint32(s.info), Addralign: s.align()}
	if s.link != "" {
		h.Link = uint32(l.section(s.link).index)
	}
	switch s.kind {
	case elf.SHT_SYMTAB, elf.SHT_DYNSYM, elf.SHT_RELA:
		h.Entsize = entrySize
	case elf.SHT_DYNAMIC:
		h.Entsize = 16
	case elf.SHT_INIT_ARRAY:
		h.Entsize = 8
	}
	return h
}

type stringTable []byte

func (t *stringTable) add(s string) uint32 {
	offset := len(*t)
	*t = append(*t, s+"\x00"...)
	return uint32(offset)
}

func alignUp(n, align uint64) uint64 { return (n + align - 1) &^ (align - 1) }

// encode lays out a value of fixed size, or a slice of them.
func encode(value any) []byte {
	data, err := binary.Append(nil, binary.LittleEndian, value)
	if err != nil {
		panic(err)
	}
	return data
}
