// Package output is the output file while it is being made: the input's loaded
// bytes, which are patched in place, and the sections and segments added to them.
package output

import (
	"debug/elf"
	"fmt"
	"io"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// Image is an output file in the making.
type Image struct {
	File  *input.File
	Entry addr.Out
	// Headers are the input's program headers, as changed since.
	Headers []Header
	// Sections starts with the input's sections, each at its old index.
	Sections []*Section
	// Added are the new loadable segments, by address.
	Added []*Segment
	// Grown are the new sections at the end of the input's last segment, by address.
	Grown []*Section
	// Holes are the ranges of the input that are left out of the file, by address.
	Holes []Hole
	// Draft is the input up to the end of its last loadable segment.
	Draft []byte
	// OriginalEnd is where Draft would end without the segments that earlier rewrites added.
	OriginalEnd addr.Offset
	// Numbered are called once each section has its index, before anything is written.
	Numbered []func() error
	Warnings []string
	// HasLines says that tools will look up source lines, in the output or in its debug file.
	HasLines bool

	pageSize  uint64
	top       addr.Out
	freeDraft func()
}

// Header is a program header. One that describes an added or moved section has Section set, and gets its offset from it.
type Header struct {
	input.Segment
	Section *Section
}

// Section is a section of the output.
type Section struct {
	Input     *input.Section // nil if it is new
	Name      string
	Type      elf.SectionType
	Flags     elf.SectionFlag
	Addr      addr.Out
	Size      uint64
	Align     uint64
	EntrySize uint64
	Link      *Section
	Info      uint32
	Target    *Section // takes the place of Info

	// Data is the content, unless Stream is set. That may give any size if the section is not loaded.
	Data    []byte
	Stream  func(io.Writer) error
	Dropped bool
	// LaterParts are the further sections that holes have cut this one into, by address.
	LaterParts []*Section

	Index  input.SectionIndex
	Offset addr.Offset
}

// Loaded reports whether the section is in memory when the file runs.
func (s *Section) Loaded() bool { return s.Flags&elf.SHF_ALLOC != 0 }

// IsCode reports whether the section holds instructions.
func (s *Section) IsCode() bool { return s.Loaded() && s.Flags&elf.SHF_EXECINSTR != 0 }

// Range is the section's addresses.
func (s *Section) Range() addr.OutRange {
	return addr.OutRange{Start: s.Addr, End: s.Addr + addr.Out(s.Size)}
}

// Segment is a loadable segment that the input lacks.
type Segment struct {
	addr.OutRange
	Flags    elf.ProgFlag
	Align    uint64
	Sections []*Section
	// Huge says that it is to lie on huge pages of the page cache, whose size is Align.
	Huge bool
}

// Offset is the segment's place in the file, once its sections have theirs.
func (s *Segment) Offset() addr.Offset {
	first := s.Sections[0]
	return first.Offset - addr.Offset(first.Addr-s.Start)
}

// FileSize is the segment's size in the file. Only its last section may lack bytes.
func (s *Segment) FileSize() uint64 {
	if last := s.Sections[len(s.Sections)-1]; last.Type == elf.SHT_NOBITS {
		return uint64(last.Addr - s.Start)
	}
	return s.Size()
}

// New returns an image that is so far the same as f. Close frees it.
func New(f *input.File, pageSize uint64) (*Image, error) {
	img := &Image{File: f, Entry: f.Entry.Unmoved(), HasLines: f.Section(".debug_line") != nil, pageSize: pageSize}
	loadedEnd := addr.Offset(f.Header.Phoff) + addr.Offset(f.Header.Phnum)*addr.Offset(f.Header.Phentsize)
	added := f.AddedSegments()
	if len(added) == 0 {
		img.OriginalEnd = loadedEnd
	}
	for i, s := range f.Segments {
		img.Headers = append(img.Headers, Header{Segment: s})
		if s.Type == elf.PT_LOAD {
			img.top = max(img.top, s.Addr.Unmoved()+addr.Out(s.MemSize))
			if s.FileSize > 0 {
				loadedEnd = max(loadedEnd, s.Offset+addr.Offset(s.FileSize))
			}
			if s.FileSize > 0 && !slices.Contains(added, i) {
				img.OriginalEnd = max(img.OriginalEnd, s.Offset+addr.Offset(s.FileSize))
			}
		}
	}
	var err error
	img.Draft, img.freeDraft, err = f.Draft(loadedEnd)
	if err != nil {
		return nil, err
	}
	for _, in := range f.Sections {
		s := &Section{Input: in, Name: in.Name, Type: in.Type, Flags: in.Flags, Addr: in.Start.Unmoved(), Size: in.Size(),
			Align: in.Align, EntrySize: in.EntrySize, Info: in.Info, Data: in.Data, Offset: in.Offset}
		if in.Loaded() && in.Data != nil {
			s.Data = img.Draft[in.Offset:][:in.Size()]
		}
		img.Sections = append(img.Sections, s)
	}
	for _, in := range f.Sections[1:] {
		s := img.Of(in)
		s.Link = img.Of(f.SectionByIndex(in.Link))
		if in.Flags&elf.SHF_INFO_LINK != 0 || in.IsDynamicRelocs() || in.IsStaticRelocs() {
			s.Target = img.Of(f.SectionByIndex(input.SectionIndex(in.Info)))
		}
	}
	return img, nil
}

// Unloaded returns an image that has only the sections of f which are not loaded, for another file to take some of them.
func Unloaded(f *input.File) *Image {
	img := &Image{File: f}
	for _, in := range f.Sections {
		img.Add(&Section{Input: in, Name: in.Name, Type: in.Type, Flags: in.Flags, Align: in.Align, EntrySize: in.EntrySize,
			Data: in.Data, Dropped: in.Loaded()})
	}
	return img
}

// PageSize is the largest size of a page that the file allows for.
func (img *Image) PageSize() uint64 { return img.pageSize }

// Close frees the image's memory.
func (img *Image) Close() { img.freeDraft() }

// Of returns the output's counterpart of an input section, and nil for nil.
func (img *Image) Of(in *input.Section) *Section {
	if in == nil {
		return nil
	}
	return img.Sections[in.Index]
}

// Drop removes a section, and its static relocations.
func (img *Image) Drop(in *input.Section) {
	img.Of(in).Dropped = true
	if in.Relocs != nil {
		img.Of(in.Relocs).Dropped = true
	}
}

// Warn adds a warning for the user.
func (img *Image) Warn(message string) { img.Warnings = append(img.Warnings, message) }

// Old returns the output's copy of the input's loaded bytes from a to the end of their section, or nil.
func (img *Image) Old(a addr.In) []byte {
	in := img.File.SectionAt(a)
	if in == nil {
		return nil
	}
	return img.Draft[in.Offset:][a-in.Start : in.Size()]
}

// SectionAt returns the section whose bytes are loaded at a, or nil.
func (img *Image) SectionAt(a addr.Out) *Section {
	for _, segment := range img.Added {
		for _, s := range segment.Sections {
			if s.Range().Contains(a) {
				return s
			}
		}
	}
	for _, s := range img.Grown {
		if s.Range().Contains(a) {
			return s
		}
	}
	if in := img.File.SectionAt(addr.In(a)); in != nil {
		return img.Of(in).PartAt(a)
	}
	return nil
}

// Bytes returns the output's bytes in r, which lies in one section.
func (img *Image) Bytes(r addr.OutRange) []byte {
	s := img.SectionAt(r.Start)
	return s.Data[r.Start-s.Addr:][:r.Size()]
}

// Add appends a new section to the table.
func (img *Image) Add(s *Section) { img.Sections = append(img.Sections, s) }

// FreshName returns name, or name with a number if a section is already called so.
func (img *Image) FreshName(name string) string {
	fresh := name
	for n := 1; slices.ContainsFunc(img.Sections, func(s *Section) bool { return s.Name == fresh && !s.Dropped }); n++ {
		fresh = fmt.Sprintf("%s.%d", name, n)
	}
	return fresh
}

// Describe makes the program header of a type describe a section, adding the header if need be.
func (img *Image) Describe(t elf.ProgType, s *Section) {
	h := Header{input.Segment{Type: t, Flags: elf.PF_R, FileSize: s.Size, MemSize: s.Size, Align: s.Align}, s}
	if i := slices.IndexFunc(img.Headers, func(h Header) bool { return h.Type == t }); i >= 0 {
		img.Headers[i] = h
	} else {
		img.Headers = append(img.Headers, h)
	}
}
