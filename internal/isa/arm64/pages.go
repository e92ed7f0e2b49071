package arm64

import (
	"math/bits"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

// Most pages are completed and overwritten before the next branch. Any other is open:
// it may be completed wherever its register is the base, or anywhere at all once it is copied.

// maxOpenPages bounds the product of open pages and instructions. Beyond it, every place in a page is possible.
const maxOpenPages = 1 << 22

type pageUse struct {
	at, page addr.In
	holders  registers
}

// IsPage implements isa.PagedAddressing.
func (Arch) IsPage(a addr.In) bool { return a%pageSize == 0 }

// namesPage tells an adrp, and the adr that a linker makes of one to avoid an erratum.
func (w word) namesPage(at addr.In) bool {
	return w.isADRP() || w.isADR() && w.target(at)%pageSize == 0
}

// Completions implements isa.PagedAddressing.
func (Arch) Completions(code []byte, at addr.In, wanted func(page addr.Range) bool, yield func(isa.Completion)) {
	var held [spOrZero]pageUse
	var live, fresh registers // fresh are those with no branch since their page
	var copied registers
	var open []pageUse
	openUp := func(set registers) {
		for rest := set & fresh; rest != 0; rest &= rest - 1 {
			open = addOpen(open, held[bits.TrailingZeros32(uint32(rest))])
		}
	}
	for offset := 0; offset+instSize <= len(code); offset += instSize {
		w, place := wordAt(code, offset), at+addr.In(offset)
		if w.completes() && live.has(w.rn()) {
			yield(w.completion(held[w.rn()], place, false))
		}
		copied |= w.copies()
		openUp(w.copies())
		written := w.writes()
		if w.bits(26, 3) == 0b101 && w>>24 != 0xd5 {
			// A callee may leave registers alone, and its compiler know that.
			openUp(fresh)
			fresh = 0
		}
		if w.isB() || w.isRegisterBranch() {
			live = 0
		}
		live &^= written
		fresh &^= written
		if w.namesPage(place) && w.rd() != spOrZero {
			held[w.rd()] = pageUse{place, w.target(place), w.rd().orZero()}
			live |= w.rd().orZero()
			fresh |= w.rd().orZero()
		}
	}
	openUp(fresh)
	open = slices.DeleteFunc(open, func(use pageUse) bool { return !wanted(addr.Range{Start: use.page, End: use.page + pageSize}) })
	for _, use := range open {
		if use.holders&copied != 0 {
			use.holders = ^spOrZero.orSP()
		}
		use.completeAnywhere(code, at, len(open)*len(code) > maxOpenPages*instSize, yield)
	}
}

// Complete implements isa.PagedAddressing.
func (Arch) Complete(code []byte, at addr.In) (target addr.In, takesAddress bool) {
	page, next := wordAt(code, 0), wordAt(code, instSize)
	if !page.namesPage(at) || !next.completes() || next.rn() != page.rd() {
		return 0, false
	}
	return page.target(at) + next.low(), next.isAddLow()
}

// LiteralSize implements isa.PagedAddressing.
func (Arch) LiteralSize(code []byte) int {
	w := wordAt(code, 0)
	if size := w.bits(30, 2); w.isVector() || size == 1 {
		return instSize << size
	}
	return instSize
}

func addOpen(open []pageUse, use pageUse) []pageUse {
	for i := range open {
		if open[i].page == use.page {
			open[i].holders |= use.holders
			return open
		}
	}
	return append(open, use)
}

func (use pageUse) completeAnywhere(code []byte, at addr.In, allPlaces bool, yield func(isa.Completion)) {
	for low := addr.In(0); allPlaces && low < pageSize; low += instSize {
		yield(isa.Completion{Page: use.at, Place: use.at, Target: use.page + low, Possible: true})
	}
	for offset := 0; !allPlaces && offset < len(code); offset += instSize {
		if w := wordAt(code, offset); w.completes() && use.holders.has(w.rn()) {
			yield(w.completion(use, at+addr.In(offset), true))
		}
	}
}

func (w word) completes() bool { return w.isAddLow() || w.isOffsetAccess() }

func (w word) completion(use pageUse, place addr.In, possible bool) isa.Completion {
	return isa.Completion{Page: use.at, Place: place, Target: use.page + w.low(), Reads: w.isOffsetAccess(), Possible: possible}
}

// MeetsErratum implements isa.Errata. Cortex-A53 erratum 843419 needs an adrp in one of the last two places of a page, a load
// or store behind it, and then, with at most one instruction between, an access with an unsigned offset from that page.
func (Arch) MeetsErratum(code []byte, at addr.Out) bool {
	for end := int(pageSize - at%pageSize); end-2*instSize < len(code); end += pageSize {
		for offset := max(0, end-2*instSize); offset < end; offset += instSize {
			page := wordAt(code, offset)
			uses := func(n int) bool {
				w := wordAt(code, offset+n*instSize)
				return w.isOffsetAccess() && w.rn() == page.rd()
			}
			if page.isADRP() && wordAt(code, offset+instSize).isLoadStore() && (uses(2) || uses(3)) {
				return true
			}
		}
	}
	return false
}
