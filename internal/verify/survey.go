package verify

import (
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
	p.relocs = map[*input.Section][]input.Reloc{}
	p.copies = map[int64][]addrmap.TableCopy{}
	p.copyAt = map[addr.Out]addrmap.TableCopy{}
	for _, s := range p.old.LoadedSections() {
		if s.Relocs != nil && !isFrameSection(s) {
			p.relocs[s], err = p.old.StaticRelocs(s)
			if err != nil {
				return err
			}
		}
		if now := p.new.Section(s.Name); now != nil && p.isMovedData(s, now) {
			p.movedData = append(p.movedData, dataMove{s.Range, now.Start.Unmoved()})
		}
	}
	for _, t := range p.m.TableCopies {
		distance := int64(t.Out) - int64(t.Start)
		p.copies[distance] = append(p.copies[distance], t)
		p.copyAt[t.Out] = t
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
	for i := 0; p.golang != nil && i < p.golang.was.Len(); i++ {
		if e := p.golang.was.entryAt(i); e.record.IsGo() {
			p.starts = append(p.starts, e.entry)
		}
	}
	slices.Sort(p.starts)
	p.starts = slices.Compact(p.starts)
	return nil
}

// isMovedData reports whether now is the section of data was, at another address.
// Unwind tables and Go's table are written anew, and followBSSExtension deals with a kernel's data.
func (p *pair) isMovedData(was, now *input.Section) bool {
	if p.kernel || was.IsCode() || isFrameSection(was) || isAddedLSDAs(was) || p.golang != nil && was.Range == p.golang.retired {
		return false
	}
	isSame := now.Loaded() && now.Size() == was.Size() && p.old.Section(was.Name) == was
	return isSame && now.Start != was.Start && !p.keepsPlace(was)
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

// functionStart returns the start of the function that a lies in or behind, or 0.
func (p *pair) functionStart(a addr.In) addr.In {
	if i, _ := slices.BinarySearch(p.starts, a+1); i > 0 {
		return p.starts[i-1]
	}
	return 0
}

// functionEnd returns where the next function starts, or the section ends.
func (p *pair) functionEnd(start addr.In) addr.In {
	s := p.old.SectionAt(start)
	if s == nil {
		return start
	}
	if i, _ := slices.BinarySearch(p.starts, start+1); i < len(p.starts) {
		return min(p.starts[i], s.End)
	}
	return s.End
}

// functionEnds returns, in order, where unwind entries and sized functions end.
func (p *pair) functionEnds() (ends []addr.In) {
	for _, fde := range p.oldFrames.fdes {
		ends = append(ends, fde.End)
	}
	for _, symbols := range []*input.SymbolTable{&p.old.Symbols, &p.old.Dynsyms} {
		for i := range symbols.All {
			if s := &symbols.All[i]; s.IsFunc() && s.IsDefined() && s.Size > 0 {
				ends = append(ends, s.Value+addr.In(s.Size))
			}
		}
	}
	slices.Sort(ends)
	return ends
}
