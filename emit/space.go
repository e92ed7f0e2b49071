package emit

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// space hands out the free ranges of one text region, first fit. A tree of the
// largest size below each node finds the first range that may do.
type space struct {
	ranges  []addr.OutRange
	largest []uint64 // ranges[i] is at len(largest)/2 + i
	// skipped is what was left empty for the sake of the cache.
	skipped []addr.OutRange
	// gapRoom is how much more may be.
	gapRoom uint64
}

// newSpace joins the ranges that touch, and puts the largest first, for the hot code.
func newSpace(ranges []addr.OutRange) *space {
	slices.SortFunc(ranges, func(a, b addr.OutRange) int { return cmp.Compare(a.Start, b.Start) })
	s := &space{}
	for _, r := range ranges {
		if n := len(s.ranges) - 1; n >= 0 && s.ranges[n].End == r.Start {
			s.ranges[n].End = r.End
		} else {
			s.ranges = append(s.ranges, r)
		}
	}
	slices.SortStableFunc(s.ranges, func(a, b addr.OutRange) int { return cmp.Compare(b.Size(), a.Size()) })
	s.largest = make([]uint64, 2<<bits.Len(uint(len(s.ranges))))
	for i := range s.ranges {
		s.update(i)
	}
	return s
}

func (s *space) update(i int) {
	node := len(s.largest)/2 + i
	for s.largest[node] = s.ranges[i].Size(); node > 1; node /= 2 {
		s.largest[node/2] = max(s.largest[node], s.largest[node^1])
	}
}

// first returns the first range that has at least that size, or -1.
func (s *space) first(size uint64) int {
	if s.largest[1] < max(size, 1) {
		return -1
	}
	node := 1
	for node < len(s.largest)/2 {
		node *= 2
		if s.largest[node] < max(size, 1) {
			node++
		}
	}
	return node - len(s.largest)/2
}

// take gives a fragment its address, and reports whether there was room.
func (s *space) take(u *codeFragment, sets setModel, suits func(start addr.Out) bool) bool {
	size := u.lead() + u.Size()
	// The first range of that size may be too small once the fragment is aligned.
	for _, needed := range []uint64{size, size + u.Align} {
		i := s.first(needed)
		if i < 0 {
			return false
		}
		r := &s.ranges[i]
		gap := uint64(sets.bestFrom(u, r.Start) - r.Start)
		if gap > s.gapRoom {
			gap = 0
		}
		s.gapRoom -= gap
		for _, start := range []addr.Out{u.paddedStart(r.Start + addr.Out(gap)), u.firstFit(r.Start)} {
			if start+addr.Out(u.Size()) <= r.End && suits(start) {
				if before := start - addr.Out(u.lead()); before-r.Start >= cacheLine {
					s.skipped = append(s.skipped, addr.OutRange{Start: r.Start, End: before})
				}
				u.moveTo(start)
				sets.add(u)
				r.Start = u.End
				s.update(i)
				return true
			}
		}
	}
	return false
}

// freeSpace returns the room for the code that moves, in the text regions of these fragments.
func freeSpace(p *program.Plan, fragments []*codeFragment) map[program.TextRegion]*space {
	var wanted [math.MaxUint8 + 1]bool
	for _, u := range fragments {
		wanted[u.region()] = true
	}
	ranges := map[program.TextRegion][]addr.Range{0: slices.Clone(p.Space)}
	if p.ReusesText {
		text, kept := p.File.Section(".text"), p.Kept(p.Moves.Has)
		for _, frag := range p.Fragments {
			if p.Moves.Has(frag.Func) && !kept[frag.Func] && frag.Section == text {
				ranges[0] = append(ranges[0], frag.Room())
			}
		}
	}
	if p.Refills {
		ranges[0] = append(ranges[0], addedHoles(p)...)
	}
	for _, frag := range p.Fragments {
		if !p.MayGrow && wanted[frag.TextRegion] && p.Moves.Has(frag.Func) && !(p.FixedEntries && (frag.IsPrefix || frag == frag.Func.Fragments[0])) {
			ranges[frag.TextRegion] = append(ranges[frag.TextRegion], frag.Room())
		}
	}
	spaces := map[program.TextRegion]*space{}
	for region, free := range ranges {
		unmoved := make([]addr.OutRange, len(free))
		for i, r := range free {
			unmoved[i] = r.Unmoved()
		}
		spaces[region] = newSpace(unmoved)
	}
	return spaces
}

// addedHoles returns the free room in those sections of earlier rewrites that cannot be dropped, as some code stays in them.
func addedHoles(p *program.Plan) (holes []addr.Range) {
	kept := p.Kept(p.Moves.Has)
	stays := func(frag *program.InputFragment) bool { return !p.Moves.Has(frag.Func) || kept[frag.Func] }
	for _, s := range p.File.AddedSections() {
		frags := p.FragmentsIn(s.Range)
		if p.NoRelocs && s.Start < p.CopiesFrom || s.Name != ".text" && !slices.ContainsFunc(frags, stays) || p.IsNamed(s) {
			continue
		}
		free := s.Start
		for _, frag := range frags {
			if stays(frag) {
				holes = append(holes, addr.Range{Start: free, End: max(free, frag.Start)})
				free = paddingStart(p, frag)
			}
		}
		if len(frags) > 0 {
			// A trap stays at the end, or the hole would be joined with one in the next section.
			holes = append(holes, addr.Range{Start: free, End: max(free, s.End-addr.In(p.Arch.TrapSize()))})
		}
	}
	return holes
}

// paddingStart returns where the padding of a fragment may be used for other code. One trap stays behind it,
// and room for the jump that a short function gets at its old entry.
func paddingStart(p *program.Plan, frag *program.InputFragment) addr.In {
	isNamed := slices.ContainsFunc(frag.Labels, func(l program.Label) bool { return l.At >= frag.End })
	if frag.Falls || frag.Glued || frag.IsPrefix || frag.Frozen || isNamed {
		return frag.Limit
	}
	forwarder := p.EntryJump(frag, p.Arch.JumpSize(isa.Always, isa.Far))
	return min(max(frag.End+1, forwarder.End), frag.Limit)
}

func (u *codeFragment) packingRank() uint64 {
	if u.Cold {
		return u.Size()
	}
	return math.MaxUint64
}

// fillTogether is fill with as much room for gaps as leaves the hot code together. The plan's room is only an estimate.
func fillTogether(p *program.Plan, fragments []*codeFragment) (rest []*codeFragment, sets setModel) {
	const step = 4
	isHot := func(u *codeFragment) bool { return !u.Cold }
	for gapRoom := p.GapRoom; ; gapRoom -= min(gapRoom, p.GapRoom/step+1) {
		sets = newSetModel(fragments)
		rest = fill(p, fragments, sets, gapRoom)
		if gapRoom == 0 || p.HotApart || !slices.ContainsFunc(rest, isHot) {
			return rest, sets
		}
	}
}

// fill puts fragments into the free space in their order, and returns those that it has no room for.
func fill(p *program.Plan, fragments []*codeFragment, sets setModel, gapRoom uint64) (rest []*codeFragment) {
	spaces := freeSpace(p, fragments)
	spaces[0].gapRoom = gapRoom
	if p.ReusesText {
		// Cold code fills the holes, which wastes least if the largest goes first.
		fragments = slices.Clone(fragments)
		slices.SortStableFunc(fragments, func(a, b *codeFragment) int { return cmp.Compare(b.packingRank(), a.packingRank()) })
	}
	for i, u := range fragments {
		if p.ReusesText && u.Cold && i > 0 && !fragments[i-1].Cold {
			spaces[0] = newSpace(slices.Concat(spaces[0].ranges, spaces[0].skipped))
		}
		entry := u.OutputFragment.Owner().Fragments[0]
		if p.HotApart && !u.Cold {
			rest = append(rest, u)
		} else if p.FixedEntries && u.Index == 0 {
			u.moveTo(entry.Start.Unmoved())
			if u.End > entry.Limit.Unmoved() {
				rest = append(rest, u)
			}
		} else if s := spaces[entry.TextRegion]; s == nil || !s.take(u, sets, func(start addr.Out) bool { return !u.meetsErratum(p, start) }) {
			rest = append(rest, u)
		}
	}
	return rest
}
