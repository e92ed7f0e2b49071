package input

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
)

// Reloc is a relocation, laid out as in a 64-bit SHT_RELA section.
type Reloc struct {
	At     addr.In
	Info   uint64
	Addend int64
}

// RelocSize is the size of a Reloc in a 64-bit file.
const RelocSize = 24

// RelocType is a relocation type of the file's machine.
type RelocType uint32

// RelocInfo packs a symbol and a type.
func RelocInfo(symbol SymbolIndex, t RelocType) uint64 { return elf.R_INFO(uint32(symbol), uint32(t)) }

// Symbol is the relocation's symbol.
func (r *Reloc) Symbol() SymbolIndex { return SymbolIndex(r.Info >> 32) }

// Type is the relocation's type.
func (r *Reloc) Type() RelocType { return RelocType(r.Info) }

// SymbolsOf returns the symbol table that a relocation section refers to.
func (f *File) SymbolsOf(relocs *Section) *SymbolTable {
	if f.Dynsyms.Section != nil && (relocs.Loaded() || relocs.Link == f.Dynsyms.Section.Index) {
		return &f.Dynsyms
	}
	return &f.Symbols
}

// ReadRelocs returns the entries of a RELA, REL or CREL section in file order.
// Their symbol indexes are valid, or 0. The caller must not change them.
func (f *File) ReadRelocs(s *Section) ([]Reloc, error) {
	decode := f.decodeRelocs
	if s.Type == TypeCREL {
		decode = f.decodeCompactRelocs
	}
	relocs, err := decode(s)
	if err != nil {
		return nil, err
	}
	symbols := max(1, len(f.SymbolsOf(s).All))
	for i := range relocs {
		if int(relocs[i].Symbol()) >= symbols {
			return nil, fmt.Errorf("section %q: relocation %d names symbol %d, which does not exist; the file is damaged", s.Name, i, relocs[i].Symbol())
		}
	}
	return relocs, nil
}

// StaticRelocs returns the static relocations that apply to a section, by address.
func (f *File) StaticRelocs(target *Section) ([]Reloc, error) {
	if target.Relocs == nil {
		return nil, nil
	}
	if f.Symbols.Section == nil || len(f.Symbols.All) == 0 || target.Relocs.Link != f.Symbols.Section.Index {
		return nil, fmt.Errorf("section %q has no symbol table; the file is damaged", target.Relocs.Name)
	}
	relocs, err := f.ReadRelocs(target.Relocs)
	byAddress := func(a, b Reloc) int { return cmp.Compare(a.At, b.At) }
	if !slices.IsSortedFunc(relocs, byAddress) {
		relocs = slices.Clone(relocs)
		slices.SortStableFunc(relocs, byAddress)
	}
	return relocs, err
}

// RelocsIn returns those of the sorted relocations that apply in r.
func RelocsIn(relocs []Reloc, r addr.Range) []Reloc {
	relocs = relocs[sort.Search(len(relocs), func(i int) bool { return relocs[i].At >= r.Start }):]
	// No more than a few relocations share a byte, so the end is near.
	limit := min(len(relocs), 16)
	for limit < len(relocs) && relocs[limit-1].At < r.End {
		limit = min(len(relocs), 4*limit)
	}
	return relocs[:sort.Search(limit, func(i int) bool { return relocs[i].At >= r.End })]
}

func (f *File) decodeRelocs(s *Section) ([]Reloc, error) {
	word, words := f.PointerSize(), 2
	if s.Type == elf.SHT_RELA {
		words = 3
	}
	if err := checkEntries(s, words*word); err != nil {
		return nil, err
	}
	if relocs, native := view[Reloc](f, s.Data); native && s.Type == elf.SHT_RELA {
		return relocs, nil
	}
	var relocs []Reloc
	for c := f.Cursor(s); c.More(); {
		r := Reloc{At: addr.In(c.Uint(word)), Info: c.Uint(word)}
		if s.Type == elf.SHT_RELA {
			r.Addend = int64(c.Uint(word))
		}
		if f.Class == elf.ELFCLASS32 {
			r.Info = RelocInfo(SymbolIndex(r.Info>>8), RelocType(r.Info&0xff))
			r.Addend = int64(int32(r.Addend))
		}
		relocs = append(relocs, r)
	}
	return relocs, nil
}

// decodeCompactRelocs reads CREL: each entry is the distance from the one
// before, with flags in its low bits that say which other fields change.
func (f *File) decodeCompactRelocs(s *Section) ([]Reloc, error) {
	c := f.Cursor(s)
	header := c.ULEB()
	count, flagBits, shift := header>>3, 2+header>>2&1, header&3
	var relocs []Reloc
	var offset uint64
	var symbol, kind, addend int64
	for ; count > 0 && c.Err() == nil; count-- {
		first := uint64(c.U8())
		offset += first & 0x7f >> flagBits
		if first >= 0x80 {
			offset += c.ULEB() << (7 - flagBits)
		}
		for bit, field := range []*int64{&symbol, &kind, &addend}[:flagBits] {
			if first>>bit&1 != 0 {
				*field += c.SLEB()
			}
		}
		relocs = append(relocs, Reloc{addr.In(offset << shift), RelocInfo(SymbolIndex(symbol), RelocType(kind)), addend})
	}
	return relocs, c.Err()
}

// PackedRelocs returns the places that a RELR section relocates: an even entry
// is an address, and an odd one is a bitmap of the words that follow.
func (f *File) PackedRelocs(s *Section) ([]addr.In, error) {
	word := f.PointerSize()
	var places []addr.In
	var next addr.In
	c := f.Cursor(s)
	for c.More() {
		entry := c.Uint(word)
		if entry&1 == 0 {
			places = append(places, addr.In(entry))
			next = addr.In(entry) + addr.In(word)
			continue
		}
		for bit := 1; bit < 8*word; bit++ {
			if entry>>bit&1 != 0 {
				places = append(places, next)
			}
			next += addr.In(word)
		}
	}
	return places, c.Err()
}

// CodeTarget returns the address that a dynamic relocation stores, unless its symbol shows that this is not in the file's code.
func (t *SymbolTable) CodeTarget(r *Reloc) (addr.In, bool) {
	if r.Symbol() == 0 {
		return addr.In(r.Addend), true
	}
	return t.All[r.Symbol()].Value + addr.In(r.Addend), t.InCode(r.Symbol())
}
