package stock

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// segmentAlign is what the decompressor demands of each segment's alignment.
const segmentAlign = 2 << 20

// Payload makes of a vmlinux what a vmlinuz holds: the file without symbols, relocations and debug
// information, and then the KASLR list if it had relocations. gobolt's own unloaded sections stay.
func Payload(f *input.File) ([]byte, error) {
	if err := checkKernel(f); err != nil {
		return nil, err
	}
	if len(f.Symbols.All) == 0 {
		return nil, errors.New("is a kernel without symbols, so it is stripped already")
	}
	segments, end, err := placeSegments(f)
	if err != nil {
		return nil, err
	}
	var list []byte
	if f.Section(".text").Relocs != nil {
		fields, err := listOf(f)
		if err != nil {
			return nil, err
		}
		list = fields.appendTo(nil)
	}
	record, err := recordOf(f)
	if err != nil {
		return nil, err
	}

	const headers = 1 << 17
	room := int(end) + len(list) + len(record) + headers
	for _, s := range f.Sections {
		if isOurs(s) {
			room += len(s.Data)
		}
	}
	w := newWriter(make([]byte, end, room))
	h := f.Header
	h.Phoff = uint64(binary.Size(h))
	for i, s := range f.Segments {
		if s.Type == elf.PT_LOAD && s.FileSize > 0 {
			copy(w.Data[segments[i].Off:], f.Data[s.Offset:][:s.FileSize])
		}
	}
	if _, err := binary.Encode(w.Data[h.Phoff:], binary.LittleEndian, segments); err != nil {
		return nil, err
	}
	for _, s := range f.Sections[1:] {
		if header := headerOf(s); s.Loaded() {
			header.Off = newOffset(f, segments, s.Start)
			w.Describe(s.Name, header)
		} else if isOurs(s) {
			w.Add(s.Name, header, s.Data)
		}
	}
	w.Add(recordSection, elf.Section64{Type: uint32(elf.SHT_PROGBITS), Addralign: 1}, record)
	return append(w.Finish(h), list...), nil
}

// placeSegments returns the program headers with new offsets, and the end of the last segment. The decompressor
// moves the segments down within the unpacked file, in order, so none may lie below its place in memory.
func placeSegments(f *input.File) (segments []elf.Prog64, end uint64, err error) {
	const maxImageSize = 1 << 30
	end = uint64(binary.Size(f.Header) + len(f.Segments)*binary.Size(elf.Prog64{}))
	base := f.Segment(elf.PT_LOAD).Physical
	var top uint64 // of the segments so far, from base
	for i, s := range f.Segments {
		p := elf.Prog64{Type: uint32(s.Type), Flags: uint32(s.Flags), Vaddr: uint64(s.Addr), Paddr: s.Physical, Filesz: s.FileSize, Memsz: s.MemSize, Align: s.Align}
		if s.Type == elf.PT_LOAD {
			distance := s.Physical - base
			if distance < top || distance > maxImageSize || s.Align%segmentAlign != 0 {
				return nil, 0, fmt.Errorf("segment %d is out of order or not aligned to 2 MiB, so no decompressor could load it; use the file as the linker left it", i)
			}
			p.Off = max(end, distance)
			p.Off += (p.Vaddr - p.Off) % segmentAlign
			end, top = p.Off+s.FileSize, distance+s.FileSize
		}
		segments = append(segments, p)
	}
	for i, s := range f.Segments {
		if s.Type != elf.PT_LOAD {
			segments[i].Off = newOffset(f, segments, s.Addr)
		}
	}
	return segments, end, nil
}

// newOffset returns the place in the file of a loaded address, or the end of the segment before it if it has no bytes there.
func newOffset(f *input.File, segments []elf.Prog64, a addr.In) (offset uint64) {
	for i, s := range f.Segments {
		if s.Type == elf.PT_LOAD && s.Addr <= a && (a < kernelMap) == (s.Addr < kernelMap) {
			offset = segments[i].Off + min(uint64(a-s.Addr), s.FileSize)
		}
	}
	return offset
}
