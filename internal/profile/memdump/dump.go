// Package memdump finds an instrumented kernel's counters in a dump of its memory.
package memdump

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

const (
	// kernelMap is where the addresses of the kernel's image start.
	kernelMap = 0xffffffff80000000
	// maxMemory bounds the search, which takes a read for each 2 MiB.
	maxMemory = 16 << 40
)

var (
	errAbsent    = errors.New("it does not cover all of the kernel's memory")
	errTruncated = errors.New("it is cut short")
)

// extent is memory that lies together in the dump.
type extent struct{ start, size, offset uint64 }

// dump is memory by its virtual addresses, if it is a kcore, or else by its physical ones.
type dump struct {
	file    io.ReaderAt
	extents []extent // by address
}

// openDump reads only headers, as a live kcore is as large as the address space.
func openDump(file io.ReaderAt, size int64) (*dump, error) {
	var head [64]byte
	if n, err := file.ReadAt(head[:], 0); n < len(head) {
		return nil, shortRead(err)
	}
	switch {
	case bytes.HasPrefix(head[:], []byte(elf.ELFMAG)):
		return openCore(file, head[:])
	case bytes.HasPrefix(head[:], []byte("KDUMP ")), bytes.HasPrefix(head[:], []byte("makedumpfile")):
		return nil, errors.New("it is compressed; take the dump in ELF format")
	}
	return &dump{file, []extent{{size: min(uint64(size), maxMemory)}}}, nil
}

func shortRead(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}

func openCore(file io.ReaderAt, head []byte) (*dump, error) {
	var h elf.Header64
	if _, err := binary.Decode(head, binary.LittleEndian, &h); err != nil {
		return nil, err
	}
	switch {
	case elf.Class(h.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Type(h.Type) != elf.ET_CORE:
		return nil, errors.New("it is an ELF file, but no 64-bit memory dump")
	case int(h.Phentsize) != binary.Size(elf.Prog64{}) || h.Phoff > math.MaxInt32:
		return nil, errors.New("its ELF header is damaged")
	case h.Phnum == math.MaxUint16:
		return nil, errors.New("it has over 65,534 segments; take the dump without paging")
	}
	headers := make([]elf.Prog64, h.Phnum)
	if err := binary.Read(io.NewSectionReader(file, int64(h.Phoff), math.MaxInt32), binary.LittleEndian, headers); err != nil {
		return nil, shortRead(err)
	}
	var virtual, physical []extent
	for _, p := range headers {
		if elf.ProgType(p.Type) != elf.PT_LOAD || p.Filesz == 0 || p.Off > math.MaxInt64/2 || p.Filesz > math.MaxInt64/2 {
			continue
		}
		if p.Vaddr >= kernelMap {
			virtual = append(virtual, extent{p.Vaddr, min(p.Filesz, math.MaxUint64-p.Vaddr), p.Off})
		}
		if p.Paddr < maxMemory {
			physical = append(physical, extent{p.Paddr, min(p.Filesz, maxMemory-p.Paddr), p.Off})
		}
	}
	// QEMU's virtual addresses, if any, are those of whatever process was running.
	d := &dump{file, virtual}
	note := slices.IndexFunc(headers, func(p elf.Prog64) bool { return elf.ProgType(p.Type) == elf.PT_NOTE })
	if len(virtual) == 0 || note >= 0 && isQEMUs(file, headers[note]) {
		d.extents = physical
	}
	d.extents = disjoint(d.extents)
	return d, nil
}

func isQEMUs(file io.ReaderAt, notes elf.Prog64) bool {
	data := make([]byte, min(notes.Filesz, 1<<20))
	n, _ := file.ReadAt(data, int64(notes.Off&math.MaxInt64)) // what cannot be read has no such note
	for c := cursor.New("notes", data[:n], binary.LittleEndian); c.More(); {
		nameSize, size := uint64(c.U32()), uint64(c.U32())
		c.U32()
		if bytes.HasPrefix(c.Bytes(addr.AlignUp(nameSize, 4)), []byte("QEMU\x00")) {
			return true
		}
		c.Skip(addr.AlignUp(size, 4))
	}
	return false
}

// disjoint sorts the extents, and cuts from each what an earlier one has.
func disjoint(all []extent) (kept []extent) {
	slices.SortFunc(all, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	var end uint64
	for _, s := range all {
		if shared := max(end, s.start) - s.start; shared < s.size {
			kept = append(kept, extent{s.start + shared, s.size - shared, s.offset + shared})
			end = s.start + s.size
		}
	}
	return kept
}

func (d *dump) read(buf []byte, at uint64) error {
	for len(buf) > 0 {
		i, found := slices.BinarySearchFunc(d.extents, at, func(s extent, at uint64) int { return cmp.Compare(s.start, at) })
		if !found {
			i--
		}
		if i < 0 || at-d.extents[i].start >= d.extents[i].size {
			return errAbsent
		}
		s := d.extents[i]
		size := min(uint64(len(buf)), s.start+s.size-at)
		if n, err := d.file.ReadAt(buf[:size], int64(s.offset+at-s.start)); uint64(n) < size {
			return shortRead(err)
		}
		buf = buf[size:]
		at += size
	}
	return nil
}
