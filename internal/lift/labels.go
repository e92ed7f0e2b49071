package lift

import (
	"debug/elf"
	"iter"

	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// Data may name instructions inside a function that has no indirect jump. They are then no targets of jumps: a
// signal handler or the kernel compares them with where code runs, as for a restartable sequence or a fault's
// fix-up. Without relocations, one such word is often a short string, so it takes two close together.

func (l *Lifter) pinComparedLabels() {
	if !l.p.KeepsAllOldCopies() {
		return
	}
	l.pinLabelPairs(l.wordsNamingCode(isa.Rel32, distanceSize), true)
	if !l.p.PositionIndependent() {
		l.pinLabelPairs(l.wordsNamingCode(isa.Abs64, 1), false)
	}
}

func (l *Lifter) pinLabelPairs(words iter.Seq[word], relative bool) {
	const together = 32
	var last, previous word
	inTable := false
	for w := range words {
		frag := l.p.FragmentAt(w.target)
		isLabel := frag != nil && l.isInstruction(frag, w.target) && !l.facts[frag.Index].jumpsIndirect
		// The distances of a jump table, taken from the wrong base, stray into the next function.
		inTable = relative && (!isLabel || inTable && w.place == previous.place+distanceSize)
		previous = w
		if !isLabel || inTable {
			continue
		}
		if w.place-last.place <= together && frag.Contains(last.target) && w.target != last.target && w.target != frag.Start && !l.mayBeCase(frag, w) {
			frag.Restrict(program.Pinned, reason.PossiblePointer)
		}
		last = w
	}
}

// mayBeCase tells a word that may belong to a jump table, whose function has a cold fragment that nothing calls.
func (l *Lifter) mayBeCase(frag *program.InputFragment, w word) bool {
	return frag.RefKinds&program.ByCall == 0 && frag.RefKinds&program.ByExport == 0 && l.p.File.SectionAt(w.place).Flags&elf.SHF_WRITE == 0
}
