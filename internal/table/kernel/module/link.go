package module

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// The made-up addresses. What can grow has an area of its own, so a module and its rewrites agree on all of them.
// Stored address maps and locators hold these addresses, and must stay valid.
const (
	importsStart   addr.In = 0xffffffff80000000
	sectionsStart  addr.In = 0xffffffff90000000
	textStart      addr.In = 0xffffffffa0000000
	orcPlacesStart addr.In = 0xffffffffc0000000
	orcRulesStart  addr.In = 0xffffffffd0000000
	countersStart  addr.In = 0xffffffffe0000000

	// gap lies between any two sections or imports. No short jump crosses it, and an address near one of them means that one.
	gap = 4096
	// maxText bounds .text before it gets its room, and counterRoom the counters.
	maxText     = 48 << 20
	counterRoom = 256 << 20

	int3 = 0xcc
)

// link returns the linked form of the module f. It has the room that the module like needs.
func link(f, like *input.File) ([]byte, error) {
	o, err := readObject(f)
	if err != nil {
		return nil, err
	}
	if err := o.checkRelocs(); err != nil {
		return nil, err
	}
	text, err := o.joinSections()
	if err != nil {
		return nil, err
	}
	room := roomFor(like)
	if text.size > room.text {
		return nil, errors.New("has more code than a rewrite of the original can have")
	}
	text.resize(room.text, int3)
	o.reserveCounters()
	if err := o.assignAddresses(); err != nil {
		return nil, err
	}
	for _, s := range o.sections {
		for _, r := range s.relocs {
			copy(r.bytes(s), r.value(s))
		}
	}
	if err := o.linkORC(room.orcRows); err != nil {
		return nil, err
	}
	return o.encode(elf.ET_EXEC)
}

// room is the size of what can grow.
type room struct{ text, orcRows uint64 }

// roomFor is ample for a probe in every block and before every indirect call.
func roomFor(f *input.File) room {
	const growth, least = 4, 16 << 10
	var code, rows uint64
	for _, s := range f.Sections {
		if s.IsCode() && isText(s.Name) {
			code += s.Size() + min(s.Align, gap) + functionAlign
		}
		if s.Name == orcPlaces {
			rows = uint64(len(s.Data)) / orcPlaceSize
		}
	}
	code = min(code, maxText)
	return room{text: addr.AlignUp(growth*code+least, gap), orcRows: 2*rows + code/8 + least/8}
}

// checkRelocs refuses what the loader would, and what would mean something else at other addresses.
func (o *object) checkRelocs() error {
	for _, s := range o.sections {
		for _, r := range s.relocs {
			if r.field().Get(r.bytes(s)) != 0 {
				return fmt.Errorf("%q+%#x: a field that has a relocation is not 0, which the kernel refuses; the file is damaged", s.name, r.offset)
			}
			home, offset := r.symbol.home, int64(r.symbol.Value)+r.addend
			if home != nil && home.isCode() && (offset < -gap/2 || offset > int64(home.size)+gap/2 || r.field() == isa.Abs32) {
				return fmt.Errorf("%q+%#x: the relocation misses the code in %q; the file is damaged", s.name, r.offset, home.name)
			}
		}
	}
	return nil
}

// reserveCounters adds their section, or widens that of an instrumented module.
func (o *object) reserveCounters() {
	s := o.section(kernel.ModuleCounters)
	if s == nil {
		s = &section{name: kernel.ModuleCounters, kind: elf.SHT_NOBITS, flags: elf.SHF_ALLOC | elf.SHF_WRITE, align: gap}
		o.sections = append(o.sections, s)
	}
	if s.kind == elf.SHT_NOBITS {
		s.size = max(s.size, counterRoom)
	}
}

func (o *object) assignAddresses() error {
	ownAreas := map[string]addr.In{".text": textStart, orcPlaces: orcPlacesStart, orcRules: orcRulesStart, kernel.ModuleCounters: countersStart}
	next := sectionsStart
	for _, s := range o.sections {
		start, has := ownAreas[s.name]
		switch {
		case has && (!s.loaded() || s != o.section(s.name) || s.name == kernel.ModuleCounters && s.size != counterRoom):
			return fmt.Errorf("section %q is not as the kernel expects it; the file is damaged", s.name)
		case has:
			s.start = start
		case s.loaded():
			s.start = addr.AlignUp(next+gap, max(s.align, gap))
			if s.start >= textStart-gap || s.size >= uint64(textStart-gap-s.start) {
				return fmt.Errorf("section %q ends beyond %d MiB, the limit for a module's data", s.name, (textStart-sectionsStart)>>20)
			}
			next = s.start + addr.In(s.size)
		}
	}
	return o.defineImports()
}

// defineImports gives each undefined symbol an absolute address, in the order of their names.
func (o *object) defineImports() error {
	var imports []*symbol
	for _, s := range o.symbols {
		if s.isImport() {
			return fmt.Errorf("the absolute symbol %q names an address of the kernel, which a module cannot know", s.name)
		}
		if !s.IsDefined() && s.home == nil {
			imports = append(imports, s)
		}
	}
	if limit := int((sectionsStart-importsStart)/gap) - 1; len(imports) > limit {
		return fmt.Errorf("imports %d symbols, and the limit is %d", len(imports), limit)
	}
	slices.SortStableFunc(imports, func(a, b *symbol) int { return cmp.Compare(a.name, b.name) })
	for i, s := range imports {
		s.Shndx = uint16(elf.SHN_ABS)
		s.Value = importsStart + addr.In(i+1)*gap
	}
	return nil
}

// isImport tells a symbol of the linked form that the module leaves undefined.
func (s *symbol) isImport() bool {
	return s.home == nil && s.Shndx == uint16(elf.SHN_ABS) && importsStart < s.Value && s.Value < sectionsStart
}
