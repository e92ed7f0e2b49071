package lift

import "github.com/gobolt/gobolt/internal/parallel"

// Some programs treat their code as more than code: they keep data in front of a function, look return
// addresses up in a table, copy or hash a range, reach functions by a base and an offset, or patch an entry.
// No relocation says so. Each safeguard looks for the evidence of one such use in the bytes themselves, so that
// it works without symbols, and keeps valid all that the use may depend on.

// applySafeguards runs once all fragments are decoded and their references entered.
func (l *Lifter) applySafeguards() error {
	l.keepPossiblePointers()
	var stored []word
	var uses []addressUse
	var marks blobMarks
	findUses := func() (err error) {
		stored, err = l.storedAddresses()
		if err != nil {
			return err
		}
		uses, err = l.followAddresses(stored)
		return err
	}
	findMarks := func() error {
		marks = blobMarks{l.storedSizes(), l.untypedSymbols()}
		return nil
	}
	if err := parallel.All(l.pool, findUses, findMarks); err != nil {
		return err
	}
	l.keepPrefixData()
	l.pinReturnAddresses(stored)
	l.pinComparedLabels()
	l.freezeMarkedRanges(uses, stored)
	l.restrictByUse(uses)
	l.freezeCopyableRanges(stored, marks)
	return nil
}
