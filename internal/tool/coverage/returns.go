package coverage

import (
	"math"

	"github.com/gobolt/gobolt/internal/program"
)

// No record says how often the code between a function's last call and its
// return ran. The callee does: it returned as often as its own returns ran, and
// the call sites that have records behind them account for some of those. What
// is left bounds the other sites. The bound is the count itself if there is only
// one such site, or if the callee always or never returned. A function of
// another file is taken to return, unless its name says that it never does.

// exits is what one function tells about returns.
type exits struct {
	// returns are the blocks that end in one.
	returns []int
	tails   []tail
	// returned are its calls of one function each, with how often they were seen to come back.
	returned []Transfer
}

// tail is a block without records, behind a call that went to these targets.
type tail struct {
	block int
	calls []Transfer
}

func (e *exits) noteReturned(calls []Transfer, count uint64) {
	if len(calls) == 1 && calls[0].To != 0 && count > 0 {
		e.returned = append(e.returned, Transfer{To: calls[0].To, Count: min(count, calls[0].Count)})
	}
}

// returnSolver's lists are by the index of the function.
type returnSolver struct {
	*Binary
	exits   []exits
	visited []bool
	// named leads from the name of an import to the file's own function, as a library calls those through its PLT.
	named map[string]*Function
	// seen is how many of its returns are accounted for, and left how many are not.
	seen, left []uint64
}

// settleReturns lowers the counts of tails, which start as those of their calls.
func (b *Binary) settleReturns(all []exits) {
	n := len(all)
	s := returnSolver{b, all, make([]bool, n), map[string]*Function{}, make([]uint64, n), make([]uint64, n)}
	for i := range b.Functions {
		s.named[b.Functions[i].Name] = &b.Functions[i]
	}
	for _, e := range all {
		for _, call := range e.returned {
			s.seen[b.Program.FragmentAt(call.To).Func.Index] += call.Count
		}
	}
	for i := range all {
		s.settle(i)
	}
}

func (s *returnSolver) settle(i int) {
	if s.visited[i] {
		return
	}
	s.visited[i] = true
	s.left[i] = math.MaxUint64 // for recursive calls, and if nothing is known
	f := &s.Functions[i]
	if !f.BlocksKnown {
		return
	}
	for _, t := range s.exits[i].tails {
		var count uint64
		for _, call := range t.calls {
			count += s.mostReturns(call)
		}
		f.Blocks[t.block].Count = count
	}
	var returns uint64
	for _, block := range s.exits[i].returns {
		returns += f.Blocks[block].Count
	}
	for _, t := range f.Transfers {
		if !t.IsCall() && s.FunctionAt(t.To) != f {
			returns += s.mostReturns(t)
		}
	}
	if !s.Program.Functions[i].Fragments[0].Falls {
		s.left[i] = returns - min(returns, s.seen[i])
	}
}

func (s *returnSolver) mostReturns(call Transfer) uint64 {
	if program.NeverReturnsByName(call.Import) {
		return 0
	}
	// With fewer entries, another file's function of that name took the calls.
	if own := s.named[call.Import]; call.Import != "" && own != nil && own.Entries >= call.Count {
		call.To = own.Address
	}
	frag := s.Program.FragmentAt(call.To)
	if frag == nil || frag.Func.Entry() != call.To {
		return call.Count
	}
	s.settle(frag.Func.Index)
	return min(call.Count, s.left[frag.Func.Index])
}
