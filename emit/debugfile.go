package emit

import (
	"bufio"
	"debug/elf"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/debugfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
)

// WriteDebugFile writes the separate debug file of a finished output. It has the output's
// sections under the same numbers, most without their bytes, and then the further ones.
func WriteDebugFile(of *input.File, further []*output.Section, out io.WriterAt) error {
	sections := make([]*output.Section, len(of.Sections))
	for i, in := range of.Sections {
		sections[i] = &output.Section{Name: in.Name, Type: elf.SHT_NOBITS, Flags: in.Flags, Addr: in.Start.Unmoved(),
			Size: in.Size(), Align: in.Align, EntrySize: in.EntrySize, Offset: in.Offset}
	}
	for i, in := range of.Sections[1:] {
		s := sections[i+1]
		// Stripping leaves some sections in both files, such as the link to shared DWARF.
		isReplaced := slices.ContainsFunc(further, func(other *output.Section) bool { return other.Name == in.Name })
		if isForDebuggers(of, in) && !isReplaced {
			s.Type = in.Type
			s.Data = in.Data
			s.Info = in.Info
		} else {
			s.Flags &^= elf.SHF_INFO_LINK | elf.SHF_COMPRESSED
		}
		if linked := of.SectionByIndex(in.Link); linked != nil {
			s.Link = sections[linked.Index]
		}
		if !s.Loaded() && s.Type == elf.SHT_NOBITS {
			*s = output.Section{} // it only keeps the numbers of the others
		}
	}
	names := &output.Section{Name: ".shstrtab", Type: elf.SHT_STRTAB, Align: 1, Data: []byte{0}}
	sections = slices.Concat(sections, further, []*output.Section{names})
	if len(sections) >= int(elf.SHN_LORESERVE) {
		return fmt.Errorf("the debug file would have %d sections; the limit is %d", len(sections), elf.SHN_LORESERVE-1)
	}
	nameOffsets := make([]uint32, len(sections))
	for i, s := range sections {
		s.Index = input.SectionIndex(i)
		if s.Name != "" {
			nameOffsets[i] = uint32(len(names.Data))
			names.Data = append(append(names.Data, s.Name...), 0)
		}
	}

	header, segments := of.Header, emptySegments(of)
	header.Phoff = uint64(len(encode(header)))
	header.Phnum = uint16(len(segments))
	w := &writer{out: inPieces{out}, buffered: bufio.NewWriterSize(nil, pieceSize)}
	w.put(addr.Offset(header.Phoff), encode(segments))
	end := addr.Offset(header.Phoff) + addr.Offset(len(encode(segments)))
	for _, s := range sections[1:] {
		if s.Type == elf.SHT_NOBITS || s.Type == elf.SHT_NULL {
			continue
		}
		s.Offset = addr.AlignUp(end, min(max(s.Align, 1), maxFileAlign))
		if err := w.section(s); err != nil {
			return err
		}
		end = s.Offset + addr.Offset(s.Size)
	}
	header.Shoff = uint64(addr.AlignUp(end, 8))
	header.Shnum = uint16(len(sections))
	header.Shstrndx = uint16(names.Index)
	w.put(addr.Offset(header.Shoff), encode(sectionHeaders(sections, nameOffsets)))
	w.put(0, encode(header))
	return w.err
}

func isForDebuggers(f *input.File, s *input.Section) bool {
	switch {
	case s.Type == elf.SHT_NOTE, s == f.Symbols.Section, s == f.Symbols.Strings:
		return true
	case s.Loaded():
		return false
	}
	return strings.HasPrefix(s.Name, ".debug_") || strings.HasPrefix(s.Name, ".zdebug_") ||
		s.Name == ".gdb_index" || s.Name == debugfile.AltLinkSection
}

// emptySegments tell tools where the file is in memory. They keep their offsets, by which perf finds symbols.
func emptySegments(f *input.File) (segments []elf.Prog64) {
	for _, s := range f.Segments {
		if s.Type == elf.PT_LOAD || s.Type == elf.PT_TLS {
			segments = append(segments, elf.Prog64{Type: uint32(s.Type), Flags: uint32(s.Flags), Off: uint64(s.Offset),
				Vaddr: uint64(s.Addr), Paddr: uint64(s.Addr), Memsz: s.MemSize, Align: s.Align})
		}
	}
	return segments
}
