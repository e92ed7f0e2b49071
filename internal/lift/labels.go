package lift

import (
	"debug/elf"
	"iter"

	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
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
		part := l.p.PartAt(w.target)
		isLabel := part != nil && l.isInstruction(part, w.target) && !l.facts[part.Index].jumpsIndirect
		// The distances of a jump table, taken from the wrong base, stray into the next function.
		inTable = relative && (!isLabel || inTable && w.place == previous.place+distanceSize)
		previous = w
		if !isLabel || inTable {
			continue
		}
		if w.place-last.place <= together && part.Contains(last.target) && w.target != last.target && w.target != part.Start && !l.mayBeCase(part, w) {
			part.Restrict(program.Pinned, reasonGuessed)
		}
		last = w
	}
}

// mayBeCase tells a word that may belong to a jump table, whose function has a cold part that nothing calls.
func (l *Lifter) mayBeCase(part *program.Part, w word) bool {
	return part.Ways&program.ByCall == 0 && part.Ways&program.ByExport == 0 && l.p.File.SectionAt(w.place).Flags&elf.SHF_WRITE == 0
}
