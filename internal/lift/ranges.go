package lift

import (
	"debug/elf"
	"iter"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/escape"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// A range of code that is hashed or copied must keep every byte. It is known by its start and its end,
// or by its start and its size.

// maxRange bounds a range that is known by its ends.
const maxRange = 64 << 20

// freezeMarkedRanges looks for code and data that hold both ends of a range. Two addresses side by side are far more
// often two callbacks, so there must be more: one is computed with or read from, or the end is no real function.
func (l *Lifter) freezeMarkedRanges(uses []addressUse, stored []word) {
	const together = 64
	for i := 1; i < len(uses); i++ {
		first, last := &uses[i-1], &uses[i]
		if last.at-first.at > together || l.p.FragmentAt(first.at) != l.p.FragmentAt(last.at) {
			continue
		}
		// Two calls that each get a callback have nothing to do with each other.
		between := l.p.FragmentAt(first.at).RefsIn(addr.Range{Start: first.at, End: last.at})
		if slices.ContainsFunc(between, func(ref program.Ref) bool { return ref.Use == program.Calls }) {
			continue
		}
		if first.target > last.target {
			first, last = last, first
		}
		r := addr.Range{Start: first.target, End: last.target}
		if r.Size() > 0 && r.Size() <= maxRange && l.marksRange(first, last) {
			first.hasEnd = true
			l.p.Freeze(r, reason.CodeRange)
		}
	}
	textEnds := l.p.File.TextEnds()
	for i := 1; i < len(stored); i++ {
		r := addr.Range{Start: stored[i-1].target, End: stored[i].target}
		if stored[i].place-stored[i-1].place != pointerSize || r.Size() > maxRange || !l.isStart(r.Start) || l.isStart(r.End) || !l.isBoundary(r.End) {
			continue
		}
		// The slots of the GOT are in no order, so that of etext, or of another section's end, lies beside any function's.
		isForeignEnd := slices.Contains(textEnds, r.End) || l.p.File.SectionAt(r.Start) != l.p.File.SectionAt(r.End-1)
		if s := l.p.File.SectionAt(stored[i].place); s != nil && s.Name == ".got" && isForeignEnd {
			continue
		}
		// A case of a switch that cannot happen goes to the end of its function.
		if !l.facts[l.p.FragmentAt(r.End-1).Index].jumpsIndirect && l.p.FragmentAt(r.Start).RefKinds&program.ByOwnJump == 0 {
			l.p.Freeze(r, reason.CodeRange)
		}
	}
}

// marksRange reports whether two addresses that are taken together, the lower one first, are the ends of a range.
func (l *Lifter) marksRange(first, last *addressUse) bool {
	// The weaker the evidence, the nearer the two must be.
	const near = 64 << 10
	user := l.p.FragmentAt(first.at)
	isFunction := l.isStart(first.target) && l.isCode(l.p.FragmentAt(first.target), first.target)
	for _, at := range first.Computed {
		if slices.Contains(last.Computed, at) && (isFunction && user.Contains(at) || last.target-first.target <= near) {
			return true
		}
	}
	if !isFunction || !l.isBoundary(last.target) {
		return false
	}
	// The end of a section is named for its own sake, as etext is.
	endsInPadding := !l.isStart(last.target) && l.p.FragmentAt(last.target) != nil
	return last.target-first.target <= near && (endsInPadding || first.Scanned || first.Exported && last.Exported && l.isMarker(last.target))
}

// isMarker tells a function that does nothing, as C programs put behind the code that they measure.
func (l *Lifter) isMarker(a addr.In) bool {
	frag := l.p.FragmentAt(a)
	if frag == nil || frag.Start != a {
		return false
	}
	var inst isa.Inst
	for at := a; at < frag.End; at += addr.In(inst.Len) {
		l.p.Arch.Decode(frag.Bytes(at), at, &inst)
		if inst.Flow != isa.Return && inst.Flow != isa.Nop && inst.Flow != isa.LandingMark {
			return false
		}
	}
	return true
}

// blob is a run of fragments that names nothing outside itself, so that a copy of it would work.
type blob struct {
	last *program.InputFragment
	// tied says that it is more than some leaf functions side by side: one calls another, or nothing names one.
	tied bool
	// endsTied says that the last fragment is such a one, and not merely a leaf behind them.
	endsTied bool
}

// blobsFrom yields the blobs that start with a fragment, shortest first.
func (l *Lifter) blobsFrom(first *program.InputFragment) iter.Seq[blob] {
	// A class has many small methods in a row, and each would be followed to the last.
	const maxUntied = 64
	return func(yield func(blob) bool) {
		var furthest addr.In
		tied, untied := false, 0
		for frag := first; frag != nil && untied < maxUntied; frag = l.p.After(frag) {
			untied++
			for _, ref := range frag.Refs {
				to := l.p.FragmentAt(ref.Target)
				switch {
				case ref.MaybeData || to == frag || l.mayBeData(frag, ref):
				case to == nil || to.Start < first.Start:
					return
				default:
					furthest = max(furthest, ref.Target)
					tied = true
					untied = 0
				}
			}
			unnamed := frag != first && isUnnamed(frag)
			tied = tied || unnamed
			if furthest < frag.Limit && !yield(blob{frag, tied, unnamed || untied == 0 || furthest >= frag.Start}) {
				return
			}
		}
	}
}

// mayBeData tells a reference that a table in a function without unwind rules may decode as.
func (l *Lifter) mayBeData(frag *program.InputFragment, ref program.Ref) bool {
	_, isPLTEntry := l.p.PLT[ref.Target]
	return !frag.Framed && len(l.facts[frag.Index].orphans) > 0 && !isPLTEntry && !l.isStart(ref.Target) &&
		(ref.Use.Transfers() || l.p.File.SectionAt(ref.Target) == nil)
}

// selfContainedEnd returns the end of the longest blob that starts with first, or else the end of first.
func (l *Lifter) selfContainedEnd(first *program.InputFragment) addr.In {
	end := first.End
	for b := range l.blobsFrom(first) {
		end = b.last.Limit
	}
	return end
}

// blobMarks are the sizes and the starts that may be those of blobs.
type blobMarks struct {
	sizes  map[uint64]bool
	labels map[addr.In]bool
}

// freezeCopyableRanges looks for blobs whose address is held where it cannot be followed, as V8's built-in functions are.
// Compiled code seldom makes a tied blob. One is frozen if its size is stored somewhere, if an assembler's label
// marks its start, or if it lacks the unwind rules that a compiler would have given it.
func (l *Lifter) freezeCopyableRanges(stored []word, marks blobMarks) {
	besidePointer := map[addr.Range]bool{}
	for _, w := range stored {
		for _, at := range [...]addr.In{w.place - pointerSize, w.place - distanceSize, w.place + pointerSize} {
			if size, _ := l.loadedWord(at); size > minBlobSize && size < maxRange {
				besidePointer[addr.Range{Start: w.target, End: w.target + size}] = true
			}
		}
	}
	var end addr.In
	for _, first := range l.p.Fragments {
		// A blob that starts well within a frozen one would be followed to the same end.
		if first.Start+neighbourhood < end || !first.IsHeld() {
			continue
		}
		framed := false
		for b := range l.blobsFrom(first) {
			framed = framed || b.last.Framed
			exact, padded := addr.Range{Start: first.Start, End: b.last.End}, addr.Range{Start: first.Start, End: b.last.Limit}
			sized := b.tied && (besidePointer[padded] || marks.sizes[exact.Size()] || marks.sizes[padded.Size()])
			if besidePointer[exact] || sized || b.endsTied && (marks.labels[first.Start] || !framed) {
				end = max(end, b.last.Limit)
			}
		}
		l.p.Freeze(addr.Range{Start: first.Start, End: end}, reason.CopyableRange)
	}
}

// minBlobSize sets sizes apart from the flags and counts that lie beside the pointers in a table of methods.
const minBlobSize = 8

// storedSizes returns the numbers that code loads from variables, or that other files can.
func (l *Lifter) storedSizes() map[uint64]bool {
	sizes := map[uint64]bool{}
	isNew := func(at addr.In) (uint64, bool) {
		size, _ := l.loadedWord(at)
		return uint64(size), size > minBlobSize && size < maxRange && !sizes[uint64(size)]
	}
	for _, frag := range l.p.Fragments {
		for _, ref := range frag.Refs {
			if ref.Use != program.Accesses || ref.MaybeData {
				continue
			}
			if size, is := isNew(ref.Target); is && escape.LoadsInteger(l.p.Arch, frag.Bytes(l.instructionAt(frag, frag.PlaceOf(ref)))) {
				sizes[size] = true
			}
		}
	}
	for i := range l.p.File.Dynsyms.All {
		s := &l.p.File.Dynsyms.All[i]
		if size, is := isNew(s.Value); is && s.IsDefined() && !s.IsFunc() && s.Size <= pointerSize {
			sizes[size] = true
		}
	}
	return sizes
}

// untypedSymbols returns the places in code that have a label of the programmer's.
func (l *Lifter) untypedSymbols() map[addr.In]bool {
	places := map[addr.In]bool{}
	for _, symbols := range []*input.SymbolTable{l.p.File.Guides, &l.p.File.Dynsyms} {
		for i := range symbols.All {
			s := &symbols.All[i]
			if s.Type() != elf.STT_NOTYPE || !symbols.InCode(input.SymbolIndex(i)) {
				continue
			}
			if name := symbols.Name(s); name != "" && name[0] != '$' && name[0] != '.' {
				places[s.Value] = true
			}
		}
	}
	return places
}
