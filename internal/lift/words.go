package lift

import (
	"cmp"
	"debug/elf"
	"iter"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// word is a place in data, and the code that it names or may name.
type word struct{ place, target addr.In }

const pointerSize, distanceSize = 8, 4

// SearchData adds a section to those in which any word may name code, since no relocations tell which do.
func (l *Lifter) SearchData(s *input.Section) { l.searched = append(l.searched, s) }

// codeExtent spans all fragments.
func (l *Lifter) codeExtent() addr.Range {
	if len(l.p.Fragments) == 0 {
		return addr.Range{}
	}
	return addr.Range{Start: l.p.Fragments[0].Start, End: l.p.Fragments[len(l.p.Fragments)-1].Limit + 1}
}

// storedAddresses returns the words that hold, or may hold, an address of code at run time, by place.
func (l *Lifter) storedAddresses() (stored []word, err error) {
	f, code := l.p.File, l.codeExtent()
	stored = make([]word, 0, len(l.p.Pointers))
	err = f.EachDynamicReloc(func(r *input.Reloc, symbols *input.SymbolTable) {
		if target, known := symbols.CodeTarget(r); known && code.Contains(target) {
			stored = append(stored, word{r.At, target})
		}
	})
	if err != nil {
		return nil, err
	}
	for _, pointer := range l.p.Pointers {
		if pointer.RefKind == program.ByPointer && f.SectionAt(pointer.At).Type != elf.SHT_RELA {
			stored = append(stored, word{pointer.At, pointer.Target})
		}
	}
	if !l.p.PositionIndependent() {
		stored = slices.AppendSeq(stored, l.wordsNamingCode(isa.Abs64, distanceSize))
	}
	stored = slices.DeleteFunc(stored, func(w word) bool { return l.p.Redefined[w.place] })
	slices.SortFunc(stored, func(a, b word) int { return cmp.Compare(a.place, b.place) })
	return slices.Compact(stored), nil
}

// wordsNamingCode yields the words of the searched sections that lead into code if they are fields of one kind.
func (l *Lifter) wordsNamingCode(field isa.Field, align addr.In) iter.Seq[word] {
	return func(yield func(word) bool) {
		for _, s := range l.searched {
			if !l.wordsIn(s, s.Range, field, align, yield) {
				return
			}
		}
	}
}

func (l *Lifter) wordsIn(s *input.Section, r addr.Range, field isa.Field, align addr.In, yield func(word) bool) bool {
	code, size, relative := l.codeExtent(), addr.In(field.Size()), field.Relative()
	for at := addr.AlignUp(r.Start, uint64(align)); at+size <= r.End; at += align {
		target := addr.In(field.Get(s.Data[at-s.Start:]))
		if relative {
			target += at
		}
		if code.Contains(target) && l.p.File.TouchesCode(target) && !yield(word{at, target}) {
			return false
		}
	}
	return true
}

// distancesFromTables yields, behind each address of data that something holds, the words that lead from there into code.
func (l *Lifter) distancesFromTables(yield func(word) bool) {
	// A relative vtable starts with offsets that are none.
	const maxMisses = 2
	bases := l.p.DataNames
	for i, base := range bases {
		s := l.p.File.SectionAt(base)
		if base%distanceSize != 0 || s.Data == nil {
			continue
		}
		end := s.End
		if i+1 < len(bases) {
			end = min(end, bases[i+1])
		}
		for at, misses := base, 0; at+distanceSize <= end && misses <= maxMisses; at += distanceSize {
			if target := base + addr.In(isa.Rel32.Get(s.From(at))); !l.p.File.TouchesCode(target) {
				misses++
			} else if !yield(word{at, target}) {
				return
			}
		}
	}
}

// keepPossiblePointers keeps the address of each function that a word may name, in a file without relocations.
func (l *Lifter) keepPossiblePointers() {
	if !l.p.KeepsAllOldCopies() {
		return
	}
	slices.Sort(l.p.DataNames)
	l.p.DataNames = slices.Compact(l.p.DataNames)
	keep := func(w word) bool {
		if frag := l.p.FragmentAt(w.target); frag != nil && frag.Start == w.target && !l.isDisposable(frag) {
			frag.KeepsAddress = true
		}
		return true
	}
	l.wordsNamingCode(isa.Rel32, distanceSize)(keep)
	l.distancesFromTables(keep)
	if l.p.PositionIndependent() {
		return
	}
	for w := range l.wordsNamingCode(isa.Abs64, pointerSize) {
		l.addPossibleEntry(w.target)
	}
	// A packed record may have an address anywhere.
	l.wordsNamingCode(isa.Abs32, 1)(keep)
	for _, frag := range l.p.Fragments {
		if frag.HasData {
			l.wordsIn(frag.Section, frag.Range, isa.Abs32, 1, keep)
		}
	}
}

// loadedWord returns the 32 bits that the file has at an address of data.
func (l *Lifter) loadedWord(at addr.In) (addr.In, bool) {
	b := l.p.File.BytesAt(at, distanceSize)
	if b == nil {
		return 0, false
	}
	return addr.In(isa.Abs32S.Get(b)), true
}

// instructionAt returns the start of the instruction that holds a byte of a fragment.
func (l *Lifter) instructionAt(frag *program.InputFragment, a addr.In) addr.In {
	const longest = 15
	for end := a; a > frag.Start && end-a < longest && !l.isInstruction(frag, a); {
		a--
	}
	return a
}
