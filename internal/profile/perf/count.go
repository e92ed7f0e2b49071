package perf

import (
	"math"
	"slices"
)

// counts is what was seen of one file, by offset.
type counts struct {
	total    uint64 // of samples, except those in what may be a copy of its code
	samples  map[uint64]uint64
	branches map[pair]*taken
	runs     map[pair]uint64
	// The events that gave samples, and those that gave branches.
	sampleEvents, branchEvents []*event
}

// taken says how often a branch was taken.
type taken struct{ Count, Mispredicted uint64 }

// A pair is the offsets of two instructions. In a branch, one may be elsewhere.
type pair struct{ from, to uint64 }

// elsewhere is the offset of what is not in the file.
const elsewhere = math.MaxInt64

// count adds a sample to the files that it fell in.
func (m *machine) count(s *sample, branches stack) {
	user := &space{}
	if p := m.processes[s.pid]; p != nil {
		user = &p.space
	}
	in := user
	if s.ip >= kernelHalf {
		in = &m.kernel
	}
	m.samples++
	if at := in.find(s.ip); at.file != nil {
		at.file.addSample(s.event, at.offset)
	}

	// To a program, an interrupt or a system call is no branch: it runs straight on
	// afterwards. So its runs pass over the entries that touch the kernel.
	var nextInUser, nextInKernel place // the sources of the branches that were taken next
	for ; len(branches) > 0; branches = branches.older() {
		if branches.onWrongPath() {
			continue
		}
		if branches.from() >= kernelHalf || branches.to() >= kernelHalf {
			nextInKernel = m.kernel.countBranch(s.event, branches, nextInKernel)
		} else {
			nextInUser = user.countBranch(s.event, branches, nextInUser)
			nextInKernel = place{}
		}
	}
}

// countBranch counts the newest entry of a stack, and the run from its target to next. It returns its source.
func (s *space) countBranch(e *event, entry stack, next place) place {
	from, to := s.find(entry.from()), s.find(entry.to())
	if to.file != nil {
		to.file.addBranch(e, pair{from.offsetIn(to.file), to.offset}, entry.mispredicted())
		if next.file == to.file && to.offset <= next.offset {
			to.file.runs[pair{to.offset, next.offset}]++
		}
	}
	if from.file != nil && from.file != to.file {
		from.file.addBranch(e, pair{from.offset, elsewhere}, entry.mispredicted())
	}
	return from
}

func (p place) offsetIn(f *File) uint64 {
	if p.file != f {
		return elsewhere
	}
	return p.offset
}

func (c *counts) addSample(e *event, offset uint64) {
	if c.samples == nil {
		c.samples = map[uint64]uint64{}
	}
	if !slices.Contains(c.sampleEvents, e) {
		c.sampleEvents = append(c.sampleEvents, e)
	}
	c.samples[offset]++
	if offset < firstCopy {
		c.total++
	}
}

func (c *counts) addBranch(e *event, branch pair, mispredicted bool) {
	if c.branches == nil {
		c.branches = map[pair]*taken{}
		c.runs = map[pair]uint64{}
	}
	if !slices.Contains(c.branchEvents, e) {
		c.branchEvents = append(c.branchEvents, e)
	}
	counted := c.branches[branch]
	if counted == nil {
		counted = new(taken)
		c.branches[branch] = counted
	}
	counted.Count++
	if mispredicted {
		counted.Mispredicted++
	}
}
