package lift

import (
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// noteSymbols acts on the symbols in code that are not functions: data, and
// pairs such as module_text_start and module_text_end. Code between such a pair
// may be hashed, copied or told by its address, so it is frozen.
func noteSymbols(p *program.Draft) {
	symbols := p.File.Guides
	starts, ends := map[string]addr.In{}, map[string]addr.In{}
	for i := range symbols.All {
		s := &symbols.All[i]
		if s.IsSection() || !symbols.InCode(input.SymbolIndex(i)) || s.IsFunc() && s.Size > maxMarkerSize {
			continue
		}
		if s.Type() == elf.STT_OBJECT && s.Size > 0 {
			p.Enter(s.Value, program.AsData)
		}
		name := strings.ToLower(symbols.Name(s))
		if s.IsFunc() && !strings.Contains(name, "text") {
			continue
		}
		for _, word := range []string{"start", "begin"} {
			if stem, ok := withoutWord(name, word); ok {
				starts[stem] = s.Value
			}
		}
		for _, word := range []string{"end", "stop"} {
			if stem, ok := withoutWord(name, word); ok {
				ends[stem] = s.Value
			}
		}
	}
	if p.File.IsFromBolt() || p.RedefinesHotText {
		delete(starts, "hot") // __hot_start and __hot_end only say what to put on huge pages
	}
	for stem, start := range starts {
		r := addr.Range{Start: start, End: ends[stem]}
		if frags := p.FragmentsIn(r); len(frags) > 0 && frags[0].Start >= r.Start && !isWholeSection(frags[0].Section, r) {
			p.Freeze(r, reason.BetweenSymbols)
			p.Pin(r.End, reason.BetweenSymbols)
		}
	}
}

// markedData returns, in order, the stretches of fragments that the assembler's symbols show to be data.
func markedData(p *program.Program) (data []addr.Range) {
	traits, symbols := p.Arch.Traits(), p.File.Guides
	if traits.DataSymbol == "" || p.Described {
		return nil
	}
	var starts, ends []addr.In
	for i := range symbols.All {
		s := &symbols.All[i]
		switch stem, _, _ := strings.Cut(symbols.Name(s), "."); {
		case !symbols.InCode(input.SymbolIndex(i)):
		case stem == traits.DataSymbol:
			starts = append(starts, s.Value)
		case stem == traits.CodeSymbol:
			ends = append(ends, s.Value)
		}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	for _, start := range starts {
		frag := p.FragmentAt(start)
		i, isEmpty := slices.BinarySearch(ends, start)
		if frag == nil || start >= frag.End || isEmpty {
			continue
		}
		r := addr.Range{Start: start, End: frag.End}
		if i < len(ends) {
			r.End = min(r.End, ends[i])
		}
		data = append(data, r)
	}
	return data
}

// isMarkedData reports whether an address lies in such a stretch.
func (l *Lifter) isMarkedData(a addr.In) bool {
	i := sort.Search(len(l.data), func(i int) bool { return l.data[i].Start > a })
	return i > 0 && l.data[i-1].Contains(a)
}

// trustFragments takes all of a validated program for code. What is no function
// stays, and so does a function with a label that has a symbol, other than the assembler's own.
func trustFragments(p *program.Draft) {
	for _, frag := range p.Fragments {
		if frag.Unexplained {
			frag.Restrict(program.Pinned, reason.NoSymbol)
		}
		frag.Unexplained, frag.Framed = false, true
	}
	symbols := &p.File.Symbols
	for i := range symbols.All {
		if s := &symbols.All[i]; !s.IsSection() && !s.IsFunc() && symbols.InCode(input.SymbolIndex(i)) {
			if frag := p.FragmentAt(s.Value); frag != nil && s.Value < frag.End && !strings.HasPrefix(symbols.Name(s), ".L") {
				frag.Restrict(program.Pinned, reason.MarkedPlace)
			}
		}
	}
}

// maxMarkerSize is the largest function that is taken for a marker, as FIPS_text_start is one.
const maxMarkerSize = 16

// isWholeSection tells the linker's __start_X and __stop_X, which need only that the code stays in X.
func isWholeSection(s *input.Section, r addr.Range) bool {
	_, stays := sectionKeepsCode(s)
	return stays && s.Range == r
}

// withoutWord removes a word from either end of a name.
func withoutWord(name, word string) (string, bool) {
	name = strings.Trim(name, "_")
	stem, ok := strings.CutSuffix(name, word)
	if !ok {
		stem, ok = strings.CutPrefix(name, word)
	}
	return strings.Trim(stem, "_"), ok
}

// namePLTEntries finds the PLT entries by the GOT slots that they jump through, and the file's own functions behind both.
func namePLTEntries(p *program.Draft) error {
	f := p.File
	imports := map[addr.In]string{}
	p.Own = program.OwnCallees{ByEntry: map[addr.In]addr.In{}, BySlot: map[addr.In]addr.In{}}
	err := f.EachDynamicReloc(func(r *input.Reloc, symbols *input.SymbolTable) {
		if r.Symbol() == 0 || p.Arch.Reloc(r.Type()).Class != isa.Import {
			return
		}
		symbol := &symbols.All[r.Symbol()]
		imports[r.At] = symbols.Name(symbol)
		if frag := p.FragmentAt(symbol.Value); frag != nil && frag.Start == symbol.Value && symbols.InCode(r.Symbol()) && !symbol.IsIndirect() {
			p.Own.BySlot[r.At] = symbol.Value
		}
	})
	if err != nil {
		return err
	}
	p.PLT = map[addr.In]string{}
	for _, s := range f.LoadedSections() {
		if !s.IsCode() || !s.IsPLT() {
			continue
		}
		var inst isa.Inst
		entry := s.Start
		for at := s.Start; at < s.End; at += addr.In(inst.Len) {
			p.Arch.Decode(s.From(at), at, &inst)
			if inst.Flow == isa.IndirectJump {
				slot := p.Arch.PLTSlot(s.From(entry), entry)
				if name := imports[slot]; name != "" {
					p.PLT[entry] = name
				}
				if definition, isOwn := p.Own.BySlot[slot]; isOwn {
					p.Own.ByEntry[entry] = definition
				}
			}
			if inst.Flow.Ends() || inst.Flow == isa.Nop || inst.Flow == isa.Breakpoint {
				entry = at + addr.In(inst.Len)
			}
		}
	}
	return nil
}
