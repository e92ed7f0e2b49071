package golang

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// A program with fixed addresses has no relocations, and a large one has constants that equal the address of a function.
// So a word is rewritten only if it is part of something that Go's tool chain makes to hold addresses: a type, an itab,
// a func value, a jump table, a package's list of initializers, assembly's table of its routines, or the dictionary of a generic function.
// Any other word is doubtful.

// pointerSearch finds those words.
type pointerSearch struct {
	*Tables
	in    *table.Input
	types *gobinary.Types
	// data are the sections that may hold them.
	data []*input.Section
	// found are the words that are known to be pointers, named those whose address code or data holds, and used those that code names in any way.
	found, named, used, usedByAssembly wordSet
	// switches are the functions, by entry, that a jump table was found for.
	switches map[*program.InputFragment]bool
}

// wordSet is a set of aligned words in a range of addresses.
type wordSet struct {
	addr.Range
	bits []uint64
}

func newWordSet(r addr.Range) wordSet { return wordSet{r, make([]uint64, r.Size()/wordSize/64+1)} }

func (s wordSet) add(a addr.In) {
	if i := (a - s.Start) / wordSize; s.Contains(a) && a%wordSize == 0 {
		s.bits[i/64] |= 1 << (i % 64)
	}
}

func (s wordSet) has(a addr.In) bool {
	i := (a - s.Start) / wordSize
	return s.Contains(a) && a%wordSize == 0 && s.bits[i/64]>>(i%64)&1 != 0
}

func (t *Tables) findPointers(in *table.Input, types *gobinary.Types) {
	s := &pointerSearch{Tables: t, in: in, types: types, switches: map[*program.InputFragment]bool{}}
	s.data = slices.DeleteFunc(slices.Clone(t.LoadedSections()), func(section *input.Section) bool { return !t.mayHoldPointers(section) })
	if len(s.data) == 0 {
		return
	}
	extent := addr.Range{Start: s.data[0].Start, End: s.data[len(s.data)-1].End}
	s.found, s.named = newWordSet(extent), newWordSet(extent)
	s.used, s.usedByAssembly = newWordSet(extent), newWordSet(extent)
	for _, frag := range in.Fragments {
		hasSwitch := frag.Entry != nil && in.Lifter.JumpsIndirect(frag)
		in.Lifter.NamedAddresses(frag, func(a addr.In, computes bool) {
			s.used.add(a)
			if computes {
				s.named.add(a)
			}
			if computes && hasSwitch {
				s.takeJumpTable(frag, a)
			}
		})
	}
	candidates := s.wordsNamingCode()
	for _, frag := range in.Fragments {
		if frag.Handwritten {
			in.Lifter.NamedAddresses(frag, func(a addr.In, _ bool) {
				s.usedByAssembly.add(a)
				s.takeAssemblyTable(a)
			})
		}
	}
	for _, place := range types.Pointers {
		s.take(place)
	}
	if t.fips != nil {
		s.take(t.fips.bounds)
		s.take(t.fips.bounds + wordSize)
	}
	s.takeFuncValues(candidates)
	for _, place := range candidates {
		if !s.found.has(place) {
			s.takeInitTask(place)
			s.takeDictionary(place)
			s.takeMainFunction(place)
		}
	}
	for _, place := range candidates {
		if !s.found.has(place) {
			s.keepValid(place)
		}
	}
}

func (t *Tables) mayHoldPointers(s *input.Section) bool {
	return s.HoldsVariables() && !s.IsCode() && s != t.ownSection() && !strings.HasPrefix(s.Name, ".got") && !strings.HasPrefix(s.Name, ".eh_frame")
}

// wordsNamingCode returns the places of all words that lead into Go's code, and notes those that lead to data.
func (s *pointerSearch) wordsNamingCode() (places []addr.In) {
	code := addr.Range{Start: s.Get(gobinary.MinPCField), End: s.Get(gobinary.MaxPCField)}
	for _, section := range s.data {
		for at := addr.AlignUp(section.Start, wordSize); at+wordSize <= section.End; at += wordSize {
			word := addr.In(isa.Abs64.Get(section.From(at)))
			s.named.add(word)
			if !code.Contains(word) || s.in.IsInClaimedRange(at) {
				continue
			}
			if frag := s.in.FragmentAt(word); frag != nil && frag.Entry != nil {
				places = append(places, at)
			}
		}
	}
	return places
}

func (s *pointerSearch) namesEntry(place addr.In) bool {
	return isEntry(s.in.Program, s.Pointer(place))
}

// take records a word that holds a function's address, if it holds any.
func (s *pointerSearch) take(place addr.In) {
	if s.namesEntry(place) {
		s.add(place)
	}
}

func (s *pointerSearch) add(place addr.In) {
	if !s.found.has(place) {
		s.found.add(place)
		s.in.AddPointer(place, s.Pointer(place), isa.Abs64, program.ByPointer)
	}
}

func (s *pointerSearch) isReadOnly(a addr.In) bool {
	section := s.SectionAt(a)
	return section != nil && section.Flags&(elf.SHF_WRITE|elf.SHF_EXECINSTR) == 0
}

// instructionOf returns the entry of the function that has an instruction at an address, or nil.
func (s *pointerSearch) instructionOf(a addr.In) *program.InputFragment {
	if !s.in.Lifter.IsInstruction(a) {
		return nil
	}
	return s.in.FragmentAt(a).Entry
}

// takeJumpTable looks at an address that a function with an indirect jump takes.
func (s *pointerSearch) takeJumpTable(frag *program.InputFragment, table addr.In) {
	end, hasCases := table, false
	for ; s.isReadOnly(end) && s.instructionOf(s.Pointer(end)) == frag.Entry; end += wordSize {
		hasCases = hasCases || s.Pointer(end) != frag.Entry.Start
	}
	if !hasCases || end-table < 2*wordSize {
		return
	}
	s.switches[frag.Entry] = true
	for at := table; at < end; at += wordSize {
		s.add(at)
	}
}

// takeAssemblyTable looks at an address that assembly takes. A table of its own routines may have empty slots.
func (s *pointerSearch) takeAssemblyTable(table addr.In) {
	var slots []addr.In
	for at := table; s.isReadOnly(at) && (at == table || !s.named.has(at)); at += wordSize {
		if s.namesEntry(at) && s.in.FragmentAt(s.Pointer(at)).Handwritten {
			slots = append(slots, at)
		} else if s.Pointer(at) != 0 {
			break
		}
	}
	if len(slots) > 1 {
		for _, at := range slots {
			s.add(at)
		}
	}
}

// takeFuncValues finds the words that stand for functions as values. The linker puts them in a row, or up to Go 1.25 among the funcdata.
func (s *pointerSearch) takeFuncValues(candidates []addr.In) {
	if s.Layout.HoldsFuncdata() {
		for _, step := range [...]int64{-wordSize, wordSize} {
			for at := s.types.FuncValue; s.namesEntry(at); at += addr.In(step) {
				// Each is named, unlike the words of a string that lies next to the row.
				if s.named.has(at) && (s.named.has(at-wordSize) || s.named.has(at+wordSize)) {
					s.add(at)
				}
			}
		}
		return
	}
	objects := newWordSet(s.found.Range)
	row := addr.Range{Start: s.Get(s.Layout.Funcdata)}
	for i := range s.listed {
		for which := range s.listed[i].Record.FuncdataCount() {
			if offset, has := s.listed[i].Record.FuncdataOffset(which); has {
				objects.add(row.Start + addr.In(offset))
				row.End = max(row.End, row.Start+addr.In(offset))
			}
		}
	}
	for _, place := range candidates {
		if row.Contains(place) && s.named.has(place) && !objects.has(place) {
			s.take(place)
		}
	}
}

// takeInitTask looks for a package's list of initializers, which follows a state of 0 and their number.
func (s *pointerSearch) takeInitTask(first addr.In) {
	var count addr.In
	for s.isInitializer(s.Pointer(first + wordSize*count)) {
		count++
	}
	if count == 0 || s.isReadOnly(first) || !s.hasTaskHeader(first, count) {
		return
	}
	for i := range count {
		s.add(first + wordSize*i)
	}
}

func (s *pointerSearch) hasTaskHeader(first, count addr.In) bool {
	if s.Build.Release >= 21 {
		return s.Pointer(first-wordSize) == count<<32
	}
	// The tasks of the imported packages come between, and their number before that of the initializers.
	home, imports, at := s.SectionAt(first), addr.In(0), first-wordSize
	for ; home.Contains(s.Pointer(at)); at -= wordSize {
		imports++
	}
	return s.Pointer(at) == count && s.Pointer(at-wordSize) == imports && s.Pointer(at-2*wordSize) == 0
}

// nameAt returns the runtime's name for the function that starts at an address, or "".
func (s *pointerSearch) nameAt(a addr.In) string {
	if i, found := s.find(a); found {
		return s.NameOf(s.listed[i].Record)
	}
	return ""
}

func (s *pointerSearch) isInitializer(a addr.In) bool {
	return isEntry(s.in.Program, a) && strings.HasSuffix(strings.TrimRight(s.nameAt(a), ".0123456789"), ".init")
}

// takeMainFunction finds the func value that the start-up code has for the first goroutine.
func (s *pointerSearch) takeMainFunction(place addr.In) {
	if s.named.has(place) && s.isReadOnly(place) && s.nameAt(s.Pointer(place)) == "runtime.main" {
		s.take(place)
	}
}
