package pprof

import (
	"slices"
	"sort"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// instruction is what a stack needs to know of one.
type instruction struct {
	at addr.In
	// target is that of a direct call.
	target addr.In
	flow   isa.Flow
}

func (i instruction) isCall() bool { return i.flow == isa.Call || i.flow == isa.IndirectCall }

// code decodes the fragments that stacks lie in, each once.
type code struct {
	p       *program.Program
	decoded map[*program.InputFragment][]instruction
	// wrappers has the entry of each (*T).M by the name T.M, once one was asked for.
	wrappers map[string]addr.In
}

// from returns the instruction that holds an address, and the rest of its fragment.
func (c *code) from(a addr.In) []instruction {
	frag := c.p.FragmentAt(a)
	if frag == nil || !frag.Contains(a) {
		return nil
	}
	all := c.decoded[frag]
	if all == nil {
		var inst isa.Inst
		for at := frag.Start; at < frag.End; at += addr.In(max(1, inst.Len)) {
			c.p.Arch.Decode(frag.Bytes(at), at, &inst)
			all = append(all, instruction{at, inst.Target, inst.Flow})
		}
		c.decoded[frag] = all
	}
	return all[sort.Search(len(all), func(i int) bool { return all[i].at > a })-1:]
}

// instructionsOf returns those of a site. A slow path has the line of its check, but not its time, and is left out.
func (c *code) instructionsOf(s *site) []instruction {
	if s.instructions != nil {
		return s.instructions
	}
	var all []instruction
	for _, span := range s.spans {
		rest := c.from(span.Start)
		rest = rest[:sort.Search(len(rest), func(i int) bool { return rest[i].at >= span.End })]
		all = append(all, rest...)
		for len(rest) > 0 {
			straight := rest[:straightLength(rest)]
			if !slices.ContainsFunc(straight, c.callsSlowPath) {
				s.instructions = append(s.instructions, straight...)
			}
			rest = rest[len(straight):]
		}
	}
	if s.instructions == nil {
		s.instructions = all
	}
	return s.instructions
}

// straightLength counts the instructions up to and with the first jump or return.
func straightLength(list []instruction) int {
	if i := slices.IndexFunc(list, func(i instruction) bool { return i.flow == isa.Branch || i.flow.Ends() }); i >= 0 {
		return i + 1
	}
	return len(list)
}

func (c *code) callsSlowPath(i instruction) bool {
	if i.flow != isa.Call {
		return false
	}
	callee := c.p.FragmentAt(i.target)
	return callee != nil && callee.IsSlowPath
}

// entryOf returns that of the function which holds an address, or profile.Outside.
func (c *code) entryOf(a addr.In) addr.In {
	if frag := c.p.FragmentAt(a); frag != nil && a != profile.Outside {
		return frag.Func.Entry()
	}
	return profile.Outside
}

// callAmong picks the instruction that most likely called a function: a direct call of it, an indirect call, or any other.
func callAmong(list []instruction, callee addr.In) instruction {
	rank := func(i instruction) int {
		switch {
		case i.flow == isa.Call && i.target == callee:
			return 0
		case i.flow == isa.IndirectCall:
			return 1
		}
		return 2
	}
	return slices.MinFunc(list, func(a, b instruction) int { return rank(a) - rank(b) })
}
