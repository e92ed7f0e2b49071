package elftest

import (
	"debug/elf"
	"slices"
)

// addFrames gives each Func an unwind entry, by which the return address is always on top of the stack.
func (l *linker) addFrames(text *section) {
	const pcRelative4, unsigned4, dataRelative4 = 0x1b, 0x03, 0x3b
	const entryLength = 20
	frames := []Item{Bytes(encode([]uint32{entryLength, 0})...), Bytes(1, 'z', 'R', 0, 1, 0x78, 16, 1, pcRelative4, 0x0c, 7, 8, 0x90, 1, 0, 0)}
	var index []Item
	for _, f := range text.symbols {
		if !f.framed {
			continue
		}
		entry, start := "frame of "+f.name, "start in frame of "+f.name
		toCommon := uint32(len(frames)/2*(4+entryLength) + 4)
		frames = append(frames,
			Seq(Label(entry), Bytes(encode([]uint32{entryLength, toCommon})...)),
			Seq(Label(start), Distance(f.name, start), Bytes(encode(uint32(f.size))...), Word(0)))
		index = append(index, Seq(Distance(f.name, ".eh_frame_hdr"), Distance(entry, ".eh_frame_hdr")))
	}
	l.add(".eh_frame_hdr", elf.SHT_PROGBITS, elf.SHF_ALLOC, Seq(Bytes(1, pcRelative4, unsigned4, dataRelative4),
		Label("frame pointer"), Distance(".eh_frame", "frame pointer"), Bytes(encode(uint32(len(index)))...), Seq(index...)))
	l.add(".eh_frame", elf.SHT_PROGBITS, elf.SHF_ALLOC, Seq(Seq(frames...), Bytes(0, 0, 0, 0)))
}

// addDynamic adds all that the loader reads. Imports are bound at start-up.
func (l *linker) addDynamic() {
	const data = elf.SHF_ALLOC | elf.SHF_WRITE
	if !l.Library {
		l.add(".interp", elf.SHT_PROGBITS, elf.SHF_ALLOC, Bytes([]byte("/lib64/ld-linux-x86-64.so.2\x00")...))
	}
	names := stringTable{0}
	libc := names.add("libc.so.6")
	symbols := []elf.Sym64{{}}
	var plt, got, initArray []Item
	for _, name := range l.Imports {
		symbols = append(symbols, elf.Sym64{Name: names.add(name), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC)})
		plt = append(plt, Label(name), Relative(name+"@got", 0xff, 0x25), Align(16))
		got = append(got, Label(name+"@got"), Word(0))
	}
	for _, name := range l.InitArray {
		initArray = append(initArray, Pointer(name))
	}
	if l.Imports != nil {
		l.add(".plt", elf.SHT_PROGBITS, elf.SHF_ALLOC|elf.SHF_EXECINSTR, Seq(plt...))
		l.add(".got", elf.SHT_PROGBITS, data, Seq(got...))
	}
	if l.InitArray != nil {
		l.add(".init_array", elf.SHT_INIT_ARRAY, data, Seq(initArray...))
	}
	dynsym := l.add(".dynsym", elf.SHT_DYNSYM, elf.SHF_ALLOC, Bytes(encode(symbols)...))
	dynsym.link = ".dynstr"
	dynsym.info = 1
	l.add(".dynstr", elf.SHT_STRTAB, elf.SHF_ALLOC, Bytes(names...))
	relocs := l.addFilled(".rela.dyn", elf.SHT_RELA, elf.SHF_ALLOC, l.dynamicRelocs)
	relocs.link = ".dynsym"

	l.addFilled(".dynamic", elf.SHT_DYNAMIC, data, func() []byte {
		var tags []elf.Dyn64
		add := func(tag elf.DynTag, value uint64) { tags = append(tags, elf.Dyn64{Tag: int64(tag), Val: value}) }
		add(elf.DT_NEEDED, uint64(libc))
		if l.Init != "" {
			add(elf.DT_INIT, l.at(l.Init))
		}
		if l.InitArray != nil {
			add(elf.DT_INIT_ARRAY, l.at(".init_array"))
			add(elf.DT_INIT_ARRAYSZ, 8*uint64(len(l.InitArray)))
		}
		add(elf.DT_SYMTAB, l.at(".dynsym"))
		add(elf.DT_SYMENT, entrySize)
		add(elf.DT_STRTAB, l.at(".dynstr"))
		add(elf.DT_STRSZ, uint64(len(names)))
		add(elf.DT_RELA, l.at(".rela.dyn"))
		add(elf.DT_RELASZ, uint64(len(relocs.data)))
		add(elf.DT_RELAENT, entrySize)
		if l.PIE && !l.Library {
			add(elf.DT_FLAGS_1, uint64(elf.DF_1_PIE))
		}
		add(elf.DT_NULL, 0)
		return encode(tags)
	}).link = ".dynstr"
}

func (l *linker) dynamicRelocs() []byte {
	relocs := []elf.Rela64{}
	for _, s := range l.sections {
		for _, r := range s.refs {
			if l.PIE && r.reloc == elf.R_X86_64_64 {
				relocs = append(relocs, rela(s.addr+uint64(r.offset), 0, elf.R_X86_64_RELATIVE, l.at(r.target)))
			}
		}
	}
	for i, name := range l.Imports {
		relocs = append(relocs, rela(l.at(name+"@got"), i+1, elf.R_X86_64_GLOB_DAT, 0))
	}
	return encode(relocs)
}

// addSymbols adds the symbol table, and the static relocations if they are wanted.
func (l *linker) addSymbols() {
	loaded := slices.Clone(l.sections)
	names := stringTable{0}
	symbols := []elf.Sym64{{}}
	for _, s := range loaded {
		symbols = append(symbols, elf.Sym64{Info: elf.ST_INFO(elf.STB_LOCAL, elf.STT_SECTION), Shndx: uint16(s.index), Value: s.addr})
	}
	indexOf := map[string]int{}
	add := func(name string, kind elf.SymType, s elf.Sym64) {
		s.Name = names.add(name)
		s.Info = elf.ST_INFO(elf.STB_GLOBAL, kind)
		indexOf[name] = len(symbols)
		symbols = append(symbols, s)
	}
	for _, s := range loaded {
		for _, defined := range s.symbols {
			add(defined.name, defined.kind, elf.Sym64{Shndx: uint16(s.index), Value: l.at(defined.name), Size: uint64(defined.size)})
		}
	}
	for _, name := range l.Imports {
		add(name, elf.STT_FUNC, elf.Sym64{})
	}
	if l.Relocs {
		for _, s := range loaded {
			l.addStaticRelocs(s, indexOf)
		}
	}
	symtab := l.add(".symtab", elf.SHT_SYMTAB, 0, Bytes(encode(symbols)...))
	symtab.link = ".strtab"
	symtab.info = 1 + len(loaded)
	l.add(".strtab", elf.SHT_STRTAB, 0, Bytes(names...))
}

// addStaticRelocs keeps the relocations that an assembler would have left to the linker.
func (l *linker) addStaticRelocs(s *section, indexOf map[string]int) {
	if s.name == ".plt" || s.name == ".eh_frame_hdr" {
		return
	}
	var relocs []elf.Rela64
	for _, r := range s.refs {
		symbol, hasSymbol := indexOf[r.target]
		home := l.homes[r.target]
		if r.reloc == elf.R_X86_64_NONE || r.size == 1 || r.isRelative() && home == s && !hasSymbol {
			continue
		}
		at := s.addr + uint64(r.offset)
		var addend uint64
		if r.isRelative() {
			addend = at - l.baseOf(s, r)
		}
		if !hasSymbol {
			symbol = home.index
			addend += l.at(r.target) - home.addr
		}
		relocs = append(relocs, rela(at, symbol, r.reloc, addend))
	}
	// A file is known to keep its relocations by those of its text, so that needs one.
	if relocs == nil && s.name == ".text" {
		relocs = append(relocs, rela(s.addr, 0, elf.R_X86_64_NONE, 0))
	}
	if relocs != nil {
		table := l.add(".rela"+s.name, elf.SHT_RELA, elf.SHF_INFO_LINK, Bytes(encode(relocs)...))
		table.link = ".symtab"
		table.info = s.index
	}
}

func rela(at uint64, symbol int, kind elf.R_X86_64, addend uint64) elf.Rela64 {
	return elf.Rela64{Off: at, Info: elf.R_INFO(uint32(symbol), uint32(kind)), Addend: int64(addend)}
}
