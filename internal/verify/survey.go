package verify

import (
	"bytes"
	"debug/elf"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// survey is what several checks need to know of the two files.
type survey struct {
	// starts are the input's functions, in order.
	starts []addr.In
	// relocs are the input's static relocations, by address.
	relocs map[*input.Section][]input.Reloc
	// copies are the jump tables by how far their copies are from them.
	copies    map[int64][]addrmap.TableCopy
	copyAt    map[addr.Out]addrmap.TableCopy
	movedData []dataMove

	oldFrames, newFrames *frames

	// runtime is empty unless the output has a start-up hook, and counters unless it is instrumented.
	runtime, counters addr.Range
	// dataNames are the data addresses that the input's code computes. checkCode finds them.
	dataNames []addr.In
	// addressOperands are those by which its code may come by a function's address or size.
	addressOperands []operand
}

type dataMove struct {
	addr.Range
	to addr.Out
}

func takeSurvey(p *pair) (err error) {
	p.relocs, p.copies = map[*input.Section][]input.Reloc{}, map[int64][]addrmap.TableCopy{}
	p.copyAt = map[addr.Out]addrmap.TableCopy{}
	for _, s := range p.old.LoadedSections() {
		if s.Relocs != nil && !isFrameSection(s) {
			if p.relocs[s], err = p.old.StaticRelocs(s); err != nil {
				return err
			}
		}
		if now := p.new.Section(s.Name); now != nil && now.Start != s.Start && !p.kernel && !s.IsCode() && !isFrameSection(s) && !isAddedLSDAs(s) &&
			now.Loaded() && now.Size() == s.Size() && p.old.Section(s.Name) == s && !p.keepsPlace(s) {
			p.movedData = append(p.movedData, dataMove{s.Range, now.Start.Unmoved()})
		}
	}
	for _, t := range p.m.TableCopies {
		distance := int64(t.Out) - int64(t.Start)
		p.copies[distance], p.copyAt[t.Out] = append(p.copies[distance], t), t
	}
	p.runtime, p.counters = p.addedSection(".text.gobolt.runtime"), p.addedSection(".gobolt.counters")

	p.oldFrames, p.newFrames = readFrames(p.old), readFrames(p.new)
	for _, fde := range p.oldFrames.fdes {
		p.starts = append(p.starts, fde.Start)
	}
	for _, symbols := range []*input.SymbolTable{&p.old.Symbols, &p.old.Dynsyms} {
		for i := range symbols.All {
			if s := &symbols.All[i]; s.IsFunc() && s.IsDefined() {
				p.starts = append(p.starts, s.Value)
			}
		}
	}
	for i := range p.m.Fragments {
		p.starts = append(p.starts, p.m.Fragments[i].Owner)
	}
	slices.Sort(p.starts)
	p.starts = slices.Compact(p.starts)
	return nil
}

func (p *pair) keepsPlace(s *input.Section) bool {
	now := p.new.SectionAt(s.Start)
	return now != nil && now.Range == s.Range
}

func (p *pair) addedSection(name string) addr.Range {
	if s := p.new.Section(name); s != nil && p.old.Section(name) == nil {
		return s.Range
	}
	return addr.Range{}
}

func (p *pair) isFunction(a addr.In) bool {
	_, found := slices.BinarySearch(p.starts, a)
	return found
}

// checkSegments makes sure that the loader maps what the other checks read, with the rights that it had.
func checkSegments(p *pair) error {
	if p.old.Type != p.new.Type || !bytes.Equal(p.old.Header.Ident[:], p.new.Header.Ident[:]) {
		p.differ(0, "the ELF header describes another kind of file")
	}
	if p.kernel {
		return nil
	}
	if err := p.new.CheckLoadable(); err != nil {
		return err
	}
	for _, s := range p.old.LoadedSections() {
		if was, now := rightsAt(p.old, s.Start), rightsAt(p.new, s.Start); was != now && p.keepsPlace(s) {
			p.differ(s.Start, "was loaded as %v, and is now loaded as %v", was, now)
		}
	}
	for i := range p.m.Fragments {
		if f := &p.m.Fragments[i]; f.Size() > 0 && rightsAt(p.new, addr.In(f.Start))&elf.PF_X == 0 {
			p.differ(f.Owner, "its new place %s is not executable", f.Start)
		}
	}
	for _, was := range p.old.Segments {
		switch was.Type {
		case elf.PT_TLS, elf.PT_DYNAMIC, elf.PT_GNU_RELRO, elf.PT_GNU_STACK, elf.PT_INTERP:
			if !slices.ContainsFunc(p.new.Segments, func(now input.Segment) bool {
				return now.Type == was.Type && now.Flags == was.Flags && now.MemSize == was.MemSize && now.FileSize == was.FileSize &&
					(now.Addr.Unmoved() == p.dataAddress(was.Addr) || was.Type == elf.PT_GNU_STACK)
			}) {
				p.differ(was.Addr, "the program header %v is changed or gone", was.Type)
			}
		}
	}
	return nil
}

func rightsAt(f *input.File, a addr.In) elf.ProgFlag {
	for i := range f.Segments {
		if s := &f.Segments[i]; s.Type == elf.PT_LOAD && s.Stored().Contains(a) {
			return s.Flags
		}
	}
	return 0
}
