package emit

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/parallel"
)

// WriteFile writes the image as an ELF file. The input's loaded bytes keep
// their offsets unless there are holes, and are followed by the added segments, the sections
// that are not loaded, the section headers, and whatever was appended to the input.
func WriteFile(pool parallel.Pool, img *output.Image, room HeaderRoom, out io.WriterAt) error {
	img.Repack()
	packed := pack(img, room)
	sections, err := numberSections(img, room)
	if err != nil {
		return err
	}
	for _, finish := range img.Numbered {
		if err := finish(); err != nil {
			return err
		}
	}
	names := img.Of(img.File.SectionNames)
	nameOffsets := nameSections(img, sections, names)
	end := placeLoaded(img, room, packed, sections)

	w := newWriter(out)
	for _, extent := range room.extras.fixed {
		w.put(extent.Offset, extent.Data)
	}
	// Making the tables keeps the processor busy while the kernel takes in the new code.
	err = parallel.All(pool,
		func() (err error) {
			end, err = w.unloaded(sections, end)
			return err
		},
		func() error { return writeAdded(img, out) })
	if err != nil {
		return err
	}
	header := img.File.Header
	table, payload := room.extras.placeSectionHeaders(end, addr.Offset(len(sections)*sectionHeaderSize))
	w.put(payload, room.extras.appended.Data)
	header.Entry = uint64(img.Entry)
	header.Shoff = uint64(table)
	header.Shnum, header.Shstrndx = uint16(len(sections)), uint16(names.Index)
	w.put(addr.Offset(header.Shoff), encode(sectionHeaders(sections, nameOffsets)))
	w.loaded(img, room, packed.stretches, header)
	return w.err
}

// maxFileAlign bounds the padding before a section that is not loaded.
const maxFileAlign = 4096

// numberSections puts the sections that stay in their order: as in the input,
// with those in added segments behind the last loaded one.
func numberSections(img *output.Image, room HeaderRoom) ([]*output.Section, error) {
	var added []*output.Section
	for _, segment := range img.Added {
		added = append(added, segment.Sections...)
	}
	sections := slices.DeleteFunc(withPartsInPlace(img.Sections), func(s *output.Section) bool { return s.Dropped || slices.Contains(added, s) })
	if room.lowered > 0 {
		sections = slices.DeleteFunc(sections, func(s *output.Section) bool { return slices.Contains(room.shifted, s) })
		sections = slices.Insert(sections, 1, room.shifted...)
	}
	sections = insertGrown(img, sections)
	lastLoaded := 0
	for i, s := range sections {
		if s.Loaded() {
			lastLoaded = i
		}
	}
	sections = slices.Insert(sections, lastLoaded+1, added...)
	if len(sections) >= int(elf.SHN_LORESERVE) {
		return nil, fmt.Errorf("the output would have %d sections; the limit is %d", len(sections), elf.SHN_LORESERVE-1)
	}
	for i, s := range sections {
		s.Index = input.SectionIndex(i)
	}
	return sections, nil
}

// withPartsInPlace returns the sections with the parts of each directly behind it.
func withPartsInPlace(all []*output.Section) (ordered []*output.Section) {
	isPart := map[*output.Section]bool{}
	for _, s := range all {
		if !isPart[s] {
			ordered = append(append(ordered, s), s.LaterParts...)
		}
		for _, part := range s.LaterParts {
			isPart[part] = true
		}
	}
	return ordered
}

// nameSections fills the table of section names, which may be that of the symbols too.
func nameSections(img *output.Image, sections []*output.Section, names *output.Section) []uint32 {
	text := []byte{0}
	if names.Input == img.File.Symbols.Strings {
		text = slices.Clip(names.Data)
	}
	offsets := make([]uint32, len(sections))
	for i, s := range sections[1:] {
		offsets[i+1] = uint32(len(text))
		text = append(append(text, s.Name...), 0)
	}
	names.Data = text
	return offsets
}

// placeLoaded gives the loaded sections their offsets, and returns the end of the last.
func placeLoaded(img *output.Image, room HeaderRoom, packed packing, sections []*output.Section) addr.Offset {
	for _, s := range sections {
		if s.Loaded() {
			s.Offset += addr.Offset(room.lowered)
		}
	}
	end := max(img.OriginalEnd+addr.Offset(room.lowered), placeGrown(img, sections), room.extras.end())
	if packed.code == 0 && slices.ContainsFunc(img.Added, func(s *output.Segment) bool { return s.Flags&elf.PF_X != 0 }) {
		end = behindZeroedData(img, room, end)
	}
	endOfCode := packed.code + addr.Offset(room.lowered)
	for _, segment := range img.Added {
		free := &end
		if packed.code != 0 && segment.Flags&elf.PF_X != 0 {
			free = &endOfCode
		}
		start := firstOffsetFor(segment, *free)
		start = inStepWithOldCode(img, room, segment, start)
		if first := firstLoad(img); slices.Contains(segment.Sections, room.far) {
			// Linux before 5.18 takes the table's offset for its distance from the base.
			start = max(start, addr.Offset(segment.Start-first.Addr.Unmoved())+first.Offset)
		}
		for _, s := range segment.Sections {
			s.Offset = start + addr.Offset(s.Addr-segment.Start)
		}
		*free = start + addr.Offset(segment.FileSize())
	}
	return end
}

// firstOffsetFor returns an offset from free on that suits a segment's address.
func firstOffsetFor(segment *output.Segment, free addr.Offset) addr.Offset {
	return addr.AlignUp(free, segment.Align) + addr.Offset(uint64(segment.Start)%segment.Align)
}

func sectionHeaders(sections []*output.Section, nameOffsets []uint32) []elf.Section64 {
	headers := make([]elf.Section64, len(sections))
	for i, s := range sections[1:] {
		h := elf.Section64{Name: nameOffsets[i+1], Type: uint32(s.Type), Flags: uint64(s.Flags), Addr: uint64(s.Addr), Off: uint64(s.Offset),
			Size: s.Size, Info: s.Info, Addralign: s.Align, Entsize: s.EntrySize}
		if s.Link != nil {
			h.Link = uint32(s.Link.Index)
		}
		if s.Target != nil {
			h.Info = uint32(s.Target.Index)
		}
		headers[i+1] = h
	}
	return headers
}

func encode[Header elf.Header64 | []elf.Prog64 | []elf.Section64](header Header) []byte {
	bytes, _ := binary.Append(nil, binary.LittleEndian, header) // fails only for other types
	return bytes
}

// pieceSize is the most that is written at once. For a larger write Linux takes larger runs of free
// pages, which a virtual machine has often given back to its host. That can take six times as long.
const pieceSize = 64 << 10

// inPieces cuts large writes up.
type inPieces struct{ out io.WriterAt }

func (p inPieces) WriteAt(data []byte, at int64) (written int, err error) {
	for piece := range slices.Chunk(data, pieceSize) {
		n, err := p.out.WriteAt(piece, at+int64(written))
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// writer keeps the first error of many writes.
type writer struct {
	out      io.WriterAt
	buffered *bufio.Writer
	err      error
}

func newWriter(out io.WriterAt) *writer {
	return &writer{out: inPieces{out}, buffered: bufio.NewWriterSize(nil, pieceSize)}
}

func (w *writer) put(at addr.Offset, data []byte) {
	if w.err == nil {
		_, w.err = w.out.WriteAt(data, int64(at))
	}
}

// unloaded writes the sections that are not loaded from an offset on, and returns where they end.
func (w *writer) unloaded(sections []*output.Section, end addr.Offset) (addr.Offset, error) {
	for _, s := range sections[1:] {
		if s.Loaded() {
			continue
		}
		s.Offset = addr.AlignUp(end, min(s.Align, maxFileAlign))
		if err := w.section(s); err != nil {
			return 0, err
		}
		end = s.Offset + addr.Offset(len(s.Data))
		if s.Stream != nil {
			end = s.Offset + addr.Offset(s.Size)
		}
	}
	return end, nil
}

// writeAdded writes the added segments.
func writeAdded(img *output.Image, out io.WriterAt) error {
	w := newWriter(out)
	for _, segment := range img.Added {
		if segment.Huge {
			if err := writeHugePages(segment, out); err != nil {
				return err
			}
			continue
		}
		for _, s := range segment.Sections {
			if err := w.loadedSection(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) loadedSection(s *output.Section) error {
	if s.Stream == nil {
		w.put(s.Offset, s.Data)
		return w.err
	}
	size, err := w.stream(s)
	if err == nil && size != s.Size {
		return fmt.Errorf("internal error: section %s has %d bytes in place of %d; please report it", s.Name, size, s.Size)
	}
	return err
}

// section writes a section that is not loaded, and settles its size.
func (w *writer) section(s *output.Section) (err error) {
	if s.Stream == nil {
		w.put(s.Offset, s.Data)
		if s.Type != elf.SHT_NOBITS {
			s.Size = uint64(len(s.Data))
		}
		return w.err
	}
	s.Size, err = w.stream(s)
	return err
}

func (w *writer) stream(s *output.Section) (size uint64, err error) {
	target := io.NewOffsetWriter(w.out, int64(s.Offset))
	w.buffered.Reset(target)
	if err := s.Stream(w.buffered); err != nil {
		return 0, err
	}
	if err := w.buffered.Flush(); err != nil {
		return 0, err
	}
	end, err := target.Seek(0, io.SeekCurrent)
	return uint64(end), err
}

// loaded writes the rest of what is loaded. The headers come last, as they overwrite sections that moved.
func (w *writer) loaded(img *output.Image, room HeaderRoom, stored []stretch, header elf.Header64) {
	for _, segment := range img.Added {
		for _, s := range segment.Sections {
			if s.Input != nil {
				clear(s.Data)
			}
		}
	}
	for _, s := range room.shifted {
		old := s.Data
		s.Data = slices.Clone(old)
		clear(old)
	}
	table, at := room.programHeaders(img)
	if isTooLongForLinux(img.File, len(table)) {
		w.err = fmt.Errorf("the output would have %d program headers, and most Linux kernels run no file with more than %d; rewrite the original instead", len(table), mostHeaders)
		return
	}
	header.Phoff, header.Phnum = uint64(at), uint16(len(table))
	room.updateOldHeaders(img, header)
	for _, s := range stored {
		w.copyDraft(img, s, addr.Offset(room.lowered))
	}
	for _, s := range slices.Concat(img.Grown, room.shifted) {
		w.put(s.Offset, s.Data)
	}
	w.put(0, encode(header))
	w.put(at, encode(table))
}

// copyDraft writes a stretch that much further on, and frees the memory behind it.
func (w *writer) copyDraft(img *output.Image, s stretch, lowered addr.Offset) {
	const chunk = 1 << 20
	for at, end := s.from, s.from+s.size; at < end; {
		next := min(addr.AlignUp(at+1, chunk), end)
		w.put(lowered+s.to+at-s.from, img.Draft[at:next])
		// A page that is written only in part may hold changes to the next stretch.
		if next-at == chunk {
			img.File.Discard(img.Draft[at:next])
		}
		at = next
	}
}
