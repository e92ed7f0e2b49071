package lift

import (
	"iter"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// A garbage collector or an unwinder may look a return address up in a table, as OCaml's does. The function must
// then stay. The table shows as words that name the places behind calls. Two other things look like that:
//
//   - An entry of a jump table, whose case happens to follow a call. Its neighbours name other places.
//   - A number, by chance. Such words lie far apart.
//
// So only runs of words count in which all follow calls. If a few lie close together they are a table,
// and if many do, every such word in the file counts. Otherwise they count only where believing them costs little.

const (
	// A streak of likelyTable words is taken for a table, and one of sureTable shows that the file has such tables.
	likelyTable, sureTable = 3, 8
	// maxEntrySize bounds the distance from one word of a streak to the next.
	maxEntrySize = 128
	// nearCode bounds the distance between the places that neighbours in one table name.
	nearCode = 16 << 10
	// Outside a table, a word counts if its function has at most fewCalls, or the file at most fewWords like it.
	fewCalls, fewWords = 4, 8
)

func (l *Lifter) pinReturnAddresses(stored []word) {
	l.pinReturnsIn(slices.Values(stored), pointerSize)
	l.pinReturnsByOffset(stored)
	if !l.p.KeepsAllOldCopies() {
		return
	}
	l.pinReturnsIn(l.wordsNamingCode(isa.Rel32, distanceSize), distanceSize)
	l.pinReturnsIn(l.distancesFromTables, distanceSize)
	if !l.p.PositionIndependent() {
		l.pinReturnsIn(l.wordsNamingCode(isa.Abs32, distanceSize), pointerSize)
	}
}

// returnWord is a word that names a return address.
type returnWord struct {
	word
	// streak counts the different words like it that lead up to it, with nothing between that names other code near by.
	streak int
}

// pinReturnsIn looks at words of one encoding. Those that lie at most stride apart make a run.
func (l *Lifter) pinReturnsIn(words iter.Seq[word], stride addr.In) {
	hits := l.returnRuns(words, stride)
	hasTables := slices.ContainsFunc(hits, func(w returnWord) bool { return w.streak >= sureTable })
	inTable := false
	for _, w := range slices.Backward(hits) {
		inTable = w.streak >= likelyTable || inTable
		frag := l.p.FragmentAt(w.target - 1)
		// A function may directly follow a call that does not return.
		cheap := !l.isStart(w.target) && !l.facts[frag.Index].jumpsIndirect && (len(hits) <= fewWords || countCalls(frag) <= fewCalls)
		if hasTables || inTable || cheap {
			l.pinReturn(w.target)
		}
		inTable = inTable && w.streak > 1
	}
}

// returnRuns returns the words of the runs that name nothing but return addresses.
func (l *Lifter) returnRuns(words iter.Seq[word], stride addr.In) (hits []returnWord) {
	var previous word
	var lastHit returnWord
	runStart, pure := 0, true
	for w := range words {
		if w.place-previous.place > stride || stride == distanceSize && !isNear(w.target, previous.target) {
			runStart, pure = len(hits), true
		} else if frag := l.p.FragmentAt(w.target - 1); frag != nil && l.facts[frag.Index].jumpsIndirect && frag.Contains(previous.target) {
			pure = false // a jump table, whatever its cases follow
		}
		previous = w
		pure = pure && l.isBehindCall(w.target)
		if w.place-lastHit.place > maxEntrySize || pure != isNear(w.target, lastHit.target) {
			lastHit.streak = 0
		}
		if !pure {
			hits = hits[:runStart]
			continue
		}
		// The cases of a switch that do the same have one label.
		sameCase := func(other returnWord) bool { return other.target == w.target }
		if !l.isStart(w.target) && !slices.ContainsFunc(hits[max(0, len(hits)-sureTable):], sameCase) {
			lastHit.streak++
		}
		lastHit.word = w
		hits = append(hits, lastHit)
	}
	return hits
}

func isNear(a, b addr.In) bool { return max(a, b)-min(a, b) <= nearCode }

// pinReturnsByOffset looks behind each pointer to a function for the offsets of its return addresses.
func (l *Lifter) pinReturnsByOffset(stored []word) {
	const recordSize = 48
	for i, w := range stored {
		end := w.place + recordSize
		if i+1 < len(stored) {
			end = min(end, stored[i+1].place)
		}
		var last addr.In
		for at := w.place + pointerSize; at < end && l.isStart(w.target); at += distanceSize {
			offset, _ := l.loadedWord(at)
			if offset <= last || uint64(offset) > l.p.FragmentAt(w.target).Size() || !l.isBehindCall(w.target+offset) {
				continue
			}
			if last != 0 { // one alone is too often a count or some flags
				l.p.Pin(w.target, reason.ReturnAddressTable)
			}
			last = offset
		}
	}
}

func (l *Lifter) pinReturn(a addr.In) {
	l.p.Pin(a-1, reason.ReturnAddressTable)
	l.p.Pin(a, reason.ReturnAddressTable)
}

func (l *Lifter) isStart(a addr.In) bool {
	frag := l.p.FragmentAt(a)
	return frag != nil && frag.Start == a
}

func (l *Lifter) isBehindCall(a addr.In) bool {
	frag := l.p.FragmentAt(a - 1)
	if frag == nil || a > frag.End {
		return false
	}
	var inst isa.Inst
	at := l.instructionAt(frag, a-1)
	l.p.Arch.Decode(frag.Bytes(at), at, &inst)
	return (inst.Flow == isa.Call || inst.Flow == isa.IndirectCall) && at+addr.In(inst.Len) == a && l.isInstruction(frag, at)
}

func countCalls(frag *program.InputFragment) (calls int) {
	for _, ref := range frag.Refs {
		if ref.Use == program.Calls {
			calls++
		}
	}
	return calls
}
