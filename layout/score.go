package layout

// The ext-TSP model, with the parameters that LLVM uses.
const (
	conditionalFall   = 1.0
	unconditionalFall = 1.05 // falling through also removes an instruction
	nearWeight        = 0.1
	forwardReach      = 1024 // bytes
	backwardReach     = 640
)

// Score returns the ext-TSP score of laying the blocks out in the given order.
// Higher is better. Each jump adds its Count times a weight that depends on the
// distance d from the end of its source to the start of its target:
//
//	fall-through, unconditional   1.05
//	fall-through, conditional     1
//	forward, d < 1024             0.1 × (1 − d/1024)
//	backward, d < 640             0.1 × (1 − d/640)
//	farther                       0
//
// An indirect jump to the next block is a forward jump of distance zero.
//
// Entries of order that are out of range or repeated are skipped. A jump from
// or to a block that order leaves out adds nothing.
func Score(blocks []Node, jumps []Jump, order []int) float64 {
	return score(new(memory), blocks, jumps, order)
}

func score(mem *memory, blocks []Node, jumps []Jump, order []int) float64 {
	start := mem.int64s.filled(len(blocks), none)
	var end int64
	for _, b := range order {
		if uint(b) < uint(len(blocks)) && start[b] == none {
			start[b] = end
			end += blocks[b].size()
		}
	}
	var sum float64
	for _, j := range jumps {
		if taken(blocks, j.From, j.To, j.Count) && start[j.From] != none && start[j.To] != none {
			sum += j.worth().at(start[j.To] - start[j.From] - blocks[j.From].size())
		}
	}
	return sum
}

// worth is what a jump scores as a fall-through, and at best otherwise.
type worth struct{ fall, near float64 }

// Here and elsewhere, converting a product to float64 stops the compiler from
// fusing it with an addition, which would make results differ between machines.
func (j Jump) worth() worth {
	count := float64(j.Count)
	near := float64(count * nearWeight)
	switch {
	case j.Indirect:
		return worth{near, near}
	case j.Conditional:
		return worth{float64(count * conditionalFall), near}
	}
	return worth{float64(count * unconditionalFall), near}
}

// at returns the score of a jump whose target starts gap bytes after its source ends.
func (w worth) at(gap int64) float64 {
	switch {
	case gap == 0:
		return w.fall
	case gap >= forwardReach || gap <= -backwardReach:
		return 0
	case gap > 0:
		return float64(w.near * float64(forwardReach-gap) * (1.0 / forwardReach))
	}
	return float64(w.near * float64(backwardReach+gap) * (1.0 / backwardReach))
}
