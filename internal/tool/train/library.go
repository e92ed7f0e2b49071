package train

import (
	"debug/elf"
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/elf/input"
)

// libraryHead is all of a helper library but its code, which starts on the next page.
type libraryHead struct {
	Header   elf.Header64
	Segments [4]elf.Prog64
	Dynamic  [8]elf.Dyn64
	Symbols  [3]elf.Sym64
	Hash     [6]uint32
	Names    [32]byte
}

// export is a function at an offset in a helper library's code.
type export struct {
	name   string
	offset int
}

// helperLibrary wraps code in a shared library for the same machine as like. It has up
// to two exports. With none, the code is a constructor that runs before all others.
func helperLibrary(like *input.File, page uint64, code []byte, exports ...export) ([]byte, error) {
	var h libraryHead
	segmentsAt := uint64(binary.Size(h.Header))
	dynamicAt := segmentsAt + uint64(binary.Size(h.Segments))
	symbolsAt := dynamicAt + uint64(binary.Size(h.Dynamic))
	hashAt := symbolsAt + uint64(binary.Size(h.Symbols))
	namesAt := hashAt + uint64(binary.Size(h.Hash))

	h.Header = elf.Header64{Ident: like.Header.Ident, Type: uint16(elf.ET_DYN), Machine: like.Header.Machine,
		Version: uint32(elf.EV_CURRENT), Flags: like.Header.Flags, Phoff: segmentsAt, Ehsize: uint16(segmentsAt),
		Phentsize: uint16(binary.Size(h.Segments[0])), Phnum: uint16(len(h.Segments))}
	segment := func(t elf.ProgType, flags elf.ProgFlag, at, size, align uint64) elf.Prog64 {
		return elf.Prog64{Type: uint32(t), Flags: uint32(elf.PF_R | flags), Off: at, Vaddr: at, Filesz: size, Memsz: size, Align: align}
	}
	h.Segments = [...]elf.Prog64{
		segment(elf.PT_LOAD, elf.PF_W, 0, uint64(binary.Size(h)), page),
		segment(elf.PT_LOAD, elf.PF_X, page, uint64(len(code)), page),
		segment(elf.PT_DYNAMIC, elf.PF_W, dynamicAt, symbolsAt-dynamicAt, 8),
		segment(elf.PT_GNU_STACK, elf.PF_W, 0, 0, 16),
	}
	h.Dynamic = [len(h.Dynamic)]elf.Dyn64{
		{Tag: int64(elf.DT_HASH), Val: hashAt},
		{Tag: int64(elf.DT_SYMTAB), Val: symbolsAt},
		{Tag: int64(elf.DT_SYMENT), Val: input.SymbolSize},
		{Tag: int64(elf.DT_STRTAB), Val: namesAt},
		{Tag: int64(elf.DT_STRSZ), Val: uint64(len(h.Names))},
	}
	if len(exports) == 0 {
		h.Dynamic[5] = elf.Dyn64{Tag: int64(elf.DT_INIT), Val: page}
		h.Dynamic[6] = elf.Dyn64{Tag: int64(elf.DT_FLAGS_1), Val: uint64(elf.DF_1_INITFIRST)}
	}
	// The hash table has one bucket, which holds the last symbol, and each symbol leads to the one before.
	h.Hash = [...]uint32{1, uint32(len(h.Symbols)), uint32(len(exports)), 0, 0, 1}
	nameAt := 1
	for i, e := range exports {
		h.Symbols[i+1] = elf.Sym64{Name: uint32(nameAt), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Shndx: 1, Value: page + uint64(e.offset)}
		nameAt += copy(h.Names[nameAt:], e.name) + 1
	}

	file := make([]byte, page)
	_, err := binary.Encode(file, like.Order, &h)
	return append(file, code...), err
}
