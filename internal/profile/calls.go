package profile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
)

// Calls are the transfers that link one function with others. Each list has the highest count first.
type Calls struct {
	// Callers and Callees count transfers to a first byte, whether calls or jumps. Their offsets are 0.
	Callers, Callees []Target
	// Indirect are the function's calls and jumps that the records show to be indirect.
	Indirect []Site
}

// Target is a place, and how often control went to it or came from it.
type Target struct {
	Name   string
	Offset addr.In
	Count  uint64
}

// Site is an instruction, by its offset in its function, and where it went.
type Site struct {
	Offset  addr.In
	Count   uint64
	Targets []Target
}

// CallsOf returns the calls of the function with a name that Hottest gives.
func (p *Profile) CallsOf(name string) (Calls, error) {
	var calls Calls
	targets := map[addr.In][]Target{}
	switches := map[addr.In]bool{}
	isSwitch, err := p.switchTest(name)
	if err != nil {
		return Calls{}, err
	}
	for _, b := range p.Branches {
		fromID, site := p.Locate(b.From)
		toID, offset := p.Locate(b.To)
		from, to := p.Symbol(fromID).Name, p.Symbol(toID).Name
		if b.Count == 0 {
			continue
		}
		if to == name && offset == 0 {
			calls.Callers = append(calls.Callers, Target{Name: from, Count: b.Count})
		}
		if from != name {
			continue
		}
		if offset == 0 {
			calls.Callees = append(calls.Callees, Target{Name: to, Count: b.Count})
		}
		switches[site] = switches[site] || offset != 0 && isSwitch(b)
		// What ends in the middle of another function is a return, unless it is a case in a split-off part.
		if offset == 0 || to == name || switches[site] {
			targets[site] = append(targets[site], Target{to, offset, b.Count})
		}
	}
	calls.Callers = sumTargets(calls.Callers)
	calls.Callees = sumTargets(calls.Callees)
	for offset, list := range targets {
		site := Site{Offset: offset, Targets: sumTargets(list)}
		entries := 0
		for _, t := range site.Targets {
			site.Count = AddCounts(site.Count, t.Count)
			if t.Offset == 0 {
				entries++
			}
		}
		// A direct branch has two successors at most, and leaves for one function at most.
		if switches[offset] || len(site.Targets) > 2 || entries > 1 {
			calls.Indirect = append(calls.Indirect, site)
		}
	}
	slices.SortFunc(calls.Indirect, func(a, b Site) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Offset, b.Offset)) })
	return calls, nil
}

// switchTest returns a test for a branch of the named function that goes to one of its
// blocks from another which, by the outline, has no direct successor.
func (p *Profile) switchTest(name string) (func(Branch) bool, error) {
	var starts []addr.In
	for _, s := range p.Defined() {
		if s.Name == name {
			starts = append(starts, s.Start)
		}
	}
	outlines, err := p.Build.OutlinesAt(starts)
	blocks := slices.Concat(outlines...)
	slices.SortFunc(blocks, func(a, b blockhash.Block) int { return cmp.Compare(a.Start, b.Start) })
	find := func(a addr.In) (int, bool) {
		return slices.BinarySearchFunc(blocks, a, func(b blockhash.Block, a addr.In) int { return cmp.Compare(b.Start, a) })
	}
	return func(b Branch) bool {
		_, toBlock := find(b.To)
		after, _ := find(b.From + 1)
		if !toBlock || after == 0 {
			return false
		}
		from := blocks[after-1]
		return from.Contains(b.From) && from.Successors == [2]blockhash.Index{blockhash.None, blockhash.None}
	}, err
}

func sumTargets(targets []Target) []Target {
	byPlace := func(a, b Target) int { return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Offset, b.Offset)) }
	targets = sortAndSum(targets, byPlace, func(sum, t Target) Target {
		return Target{t.Name, t.Offset, AddCounts(sum.Count, t.Count)}
	})
	slices.SortStableFunc(targets, func(a, b Target) int { return cmp.Compare(b.Count, a.Count) })
	return targets
}
