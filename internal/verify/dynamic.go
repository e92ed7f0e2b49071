package verify

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
)

func (p *pair) isPositionIndependent() bool { return p.old.Type == elf.ET_DYN }

// checkDynamic checks what the loader reads: the entry point, the dynamic tags and the relocations.
func checkDynamic(p *pair) error {
	if err := p.old.CheckRelocForms(); err != nil {
		return fmt.Errorf("cannot be compared with its original: %w", err)
	}
	if entry := p.new.Entry.Unmoved(); !p.points(entry, p.old.Entry) && !p.isHook(entry, p.old.Entry) && !(p.kernel && p.new.Entry == p.old.Entry) {
		p.differ(p.old.Entry, "the entry point is now %s, which is not its counterpart", entry)
	}
	for _, entry := range p.old.Dynamic {
		if entry.Tag == elf.DT_INIT || entry.Tag == elf.DT_FINI || input.NamesTable(entry.Tag) {
			p.pointer(entry.At, isa.Abs64)
		}
	}
	p.checked("dynamic tags", len(p.old.Dynamic))
	for _, s := range p.old.DynamicRelocSections() {
		if err := p.dynamicRelocs(s); err != nil {
			return err
		}
	}
	for _, s := range p.old.LoadedSections() {
		if s.Type == input.TypeRELR {
			places, err := p.old.PackedRelocs(s)
			if err != nil {
				return err
			}
			for _, at := range places {
				p.pointer(at, isa.Abs64)
			}
		}
	}
	return nil
}

func (p *pair) dynamicRelocs(s *input.Section) error {
	was, err := p.old.DynamicRelocs(s)
	if err != nil || len(was) == 0 {
		return err
	}
	section := p.new.SectionAt(addr.In(p.dataAddress(s.Start)))
	if section == nil || section.Type != s.Type || section.Size() != s.Size() {
		return nil // checkLoadedBytes says so
	}
	now, err := p.new.DynamicRelocs(section)
	if err != nil {
		return err
	}
	p.explained = append(p.explained, s.Range)
	if p.runtime.Size() > 0 && !slices.EqualFunc(was, now, func(a, b input.Reloc) bool { return a.At == b.At }) {
		// The hook's relocation has joined the relative ones.
		byPlace := func(a, b input.Reloc) int { return cmp.Compare(a.At, b.At) }
		was, now = slices.SortedStableFunc(slices.Values(was), byPlace), slices.SortedStableFunc(slices.Values(now), byPlace)
	}
	hasBoundSlots := false
	for i := range was {
		if p.isBoundSlot(s, &was[i], &now[i]) {
			hasBoundSlots = true
			p.pointerValue(was[i].At, addr.Out(now[i].Addend), p.bindable[was[i].At])
		} else {
			p.dynamicReloc(p.old.SymbolsOf(s), &was[i], &now[i])
		}
	}
	if hasBoundSlots {
		p.checkJoinedPLT()
	}
	return nil
}

func (p *pair) dynamicReloc(symbols *input.SymbolTable, was, now *input.Reloc) {
	class := p.arch.Reloc(was.Type()).Class
	switch {
	case p.m.Moved(was.At):
		p.differ(was.At, "the loader relocates code that has moved")
	case was.At == now.At && p.hotUses[was.At]:
	case was.At == now.At && was.Info == now.Info && p.golang != nil && p.golang.words[was.At]:
		p.wordFollows(was.At, now.Addend)
	case was.At == now.At && was.Info == now.Info && (class == isa.LoadBase || class == isa.Resolver):
		p.pointerValue(was.At, addr.Out(now.Addend), addr.In(was.Addend))
		p.wordFollows(was.At, now.Addend)
	case *was == *now:
		if was.Addend != 0 && was.Symbol() != 0 && symbols.InCode(was.Symbol()) {
			value := symbols.All[was.Symbol()].Value
			p.pointerValue(was.At, p.m.Pointer(value)+addr.Out(was.Addend), value+addr.In(was.Addend))
		}
	case was.At == now.At && was.Symbol() != 0 && p.arch.Reloc(now.Type()).Class == isa.LoadBase &&
		p.isHook(addr.Out(now.Addend), symbols.All[was.Symbol()].Value+addr.In(was.Addend)):
		p.wordFollows(was.At, now.Addend)
		if count := cmp.Or(p.old.DynamicEntry(elf.DT_RELACOUNT), p.old.DynamicEntry(elf.DT_RELCOUNT)); count != nil {
			if before, after, _ := p.fieldAt(count.At, isa.Abs64); after != before && after != before+1 {
				p.differ(count.At, "the count of relative relocations was %d, and is now %d", before, after)
			}
		}
	default:
		p.differ(was.At, "its dynamic relocation has changed")
	}
}

// wordFollows checks a word that the loader overwrites: it stays, or is a copy of the addend.
func (p *pair) wordFollows(at addr.In, addend int64) {
	if was, now, _ := p.fieldAt(at, isa.Abs64); now != was && now != addend {
		p.differ(at, "the word is now %#x, and its relocation says %#x", now, addend)
	}
}
