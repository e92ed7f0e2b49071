// Package gobinary finds the tables that Go's linker leaves in every program, stripped or not.
package gobinary

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/pclntab"
)

const wordSize = pclntab.WordSize

// Binary is a Go program or library. It is valid until its file is closed, and safe for concurrent use.
type Binary struct {
	*input.File
	*pclntab.Table
	Build Build
	// Module is the address of the runtime's moduledata, and Layout the places of the fields in it that differ by release.
	Module addr.In
	Layout Layout
	// Text is what offsets in code count from.
	Text addr.In

	// unstored are the words that the loader fills in, and that the file has another value for.
	unstored map[addr.In]addr.In
	// wrapperID is the FuncID of wrappers.
	wrapperID uint8
}

// Is reports whether Go's linker had a part in a file.
func Is(f *input.File) bool {
	names := []string{".gopclntab", ".data.rel.ro.gopclntab", buildInfoSection, ".note.go.buildid"}
	return slices.ContainsFunc(names, func(name string) bool { return f.Section(name) != nil }) || f.Symbols.Lookup("runtime.pclntab") != nil
}

// Open finds the tables of a file for which Is holds.
func Open(f *input.File) (*Binary, error) {
	if f.Class != elf.ELFCLASS64 || f.Header.Ident[elf.EI_DATA] != byte(elf.ELFDATA2LSB) {
		return nil, errors.New("is a Go program for a machine that is not 64-bit and little-endian")
	}
	build, err := readBuild(f)
	if err != nil {
		return nil, err
	}
	b := &Binary{File: f, Build: build, Layout: layoutOf(build.Release)}
	if err := b.readUnstored(); err != nil {
		return nil, err
	}
	if err := b.findModule(); err != nil {
		return nil, fmt.Errorf("the tables of its Go runtime are not those of %s: %w; use the file as the linker wrote it", build.Release, err)
	}
	b.findWrapperID()
	return b, nil
}

// Find returns nil unless a file has Go's tables in a known form. It is for those that can do without them.
func Find(f *input.File) *Binary {
	if !Is(f) {
		return nil
	}
	b, err := Open(f)
	if err != nil {
		return nil
	}
	return b
}

func (b *Binary) readUnstored() error {
	b.unstored = map[addr.In]addr.In{}
	if b.Type != elf.ET_DYN {
		return nil
	}
	return b.EachDynamicReloc(func(r *input.Reloc, symbols *input.SymbolTable) {
		value := addr.In(r.Addend)
		if r.Symbol() != 0 {
			value += symbols.All[r.Symbol()].Value
		}
		if stored, _ := b.WordAt(r.At); addr.In(stored) != value {
			b.unstored[r.At] = value
		}
	})
}

// Pointer returns the word at an address as the program sees it, less any load bias; or 0 if the file has none there.
func (b *Binary) Pointer(at addr.In) addr.In {
	if value, has := b.unstored[at]; has {
		return value
	}
	word, _ := b.WordAt(at)
	return addr.In(word)
}

// Number returns the integer of up to eight bytes at an address, or 0 if the file has none there.
func (b *Binary) Number(at addr.In, size int) uint64 {
	var word [wordSize]byte
	copy(word[:], b.BytesAt(at, size))
	return b.Order.Uint64(word[:])
}

// Slice returns the elements of the Go slice at an address, or nothing if the file does not hold them all.
func (b *Binary) Slice(at addr.In, elementSize uint64) addr.Range {
	return b.array(b.Pointer(at), b.Number(at+wordSize, wordSize), elementSize)
}

func (b *Binary) array(start addr.In, length, elementSize uint64) addr.Range {
	if s := b.SectionAt(start); s != nil && s.Data != nil && length <= uint64(s.End-start)/elementSize {
		return addr.Range{Start: start, End: start + addr.In(length*elementSize)}
	}
	return addr.Range{}
}
