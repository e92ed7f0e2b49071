package rewrite

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/passes/probes"
)

// readEarlier returns the jumps of the profiles that counters are to be placed by.
// Each also counts as an arrival from nowhere if it may have entered its target from outside.
func (in *instrumenting) readEarlier(p *program.Program) (probes.Earlier, error) {
	if len(in.opts.Profiles) == 0 {
		return nil, nil
	}
	reader := convert.Reader{Pool: in.pool, Program: p, Path: in.input}
	prof, err := reader.Read(in.ctx, in.opts.Profiles)
	if err != nil {
		return nil, err
	}
	resolver := attach.NewResolver(p, prof)
	earlier := make(probes.Earlier, len(prof.Branches))
	for _, b := range prof.Branches {
		from, to := resolver.Resolve(b.From), resolver.Resolve(b.To)
		if from.InFragment() && to.InFragment() {
			earlier[probes.Jump{Source: from.At, Target: to.At}] += b.Count
		}
		if to.InFragment() && (from.Fragment != to.Fragment || to.At == to.Fragment.Start || jumpsIndirectly(p, from)) {
			earlier[probes.Jump{Target: to.At}] += b.Count
		}
	}
	if len(earlier) == 0 {
		return nil, fmt.Errorf("%s: the profile has no branches of %s; collect one by instrumenting this very file", in.opts.Profiles[0], in.input)
	}
	return earlier, nil
}

func jumpsIndirectly(p *program.Program, from attach.Place) bool {
	if !from.InFragment() {
		return false
	}
	var inst isa.Inst
	p.Arch.Decode(from.Fragment.Bytes(from.At), from.At, &inst)
	return inst.Flow == isa.IndirectJump
}

// preferHot ranks the functions that ran in the earlier profiles above all others, in case that room runs out.
func preferHot(plan *program.Plan, earlier probes.Earlier) {
	counts := map[*program.Function]uint64{}
	for jump, count := range earlier {
		if frag := plan.FragmentAt(jump.Target); frag != nil {
			counts[frag.Func] += count
		}
	}
	var others uint64
	for i := range plan.OutputFragments {
		others = max(others, plan.OutputFragments[i].Worth)
	}
	for i := range plan.OutputFragments {
		if u := &plan.OutputFragments[i]; counts[u.Owner()] > 0 {
			u.Worth = others + counts[u.Owner()]
		}
	}
}
