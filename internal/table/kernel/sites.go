package kernel

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// needBranch keeps a site that is a jump from being remade, and a nop or a breakpoint from being dropped.
func needBranch(in *table.Input, e entry) error {
	switch inst, r := instructionAt(in.Program, e.site()); inst.Flow {
	case isa.Jump, isa.Branch, isa.Nop, isa.Breakpoint:
		in.AddBundle(program.Bundle{Range: r})
	}
	return nil
}

func needTrampoline(in *table.Input, e entry) error {
	in.Pin(e.site(), reason.KernelPatched)
	return nil
}

// needFirstCall keeps the tracer's call where it is in its function, as tracers
// find it from the entry, and read the arguments there.
func needFirstCall(in *table.Input, e entry) error {
	const longestPrologue = 32
	_, r := instructionAt(in.Program, e.site())
	if start := in.FragmentAt(r.Start).Start; r.Start-start <= longestPrologue && !hasJump(in.Program, addr.Range{Start: start, End: r.Start}) {
		r.Start = start
	}
	in.AddBundle(program.Bundle{Range: r, Traits: program.BundleFirst})
	return nil
}

// needNoProbes keeps a function in one piece, since the kernel protects only the extent of its symbol.
func needNoProbes(in *table.Input, e entry) error {
	frag := in.FragmentAt(e.site())
	frag.Unsplit, frag.NoProbes = true, true
	return nil
}

// needTypeCheck keeps together the check of a callee's type, its trap and the
// call behind it. The kernel decodes and patches them at fixed distances.
func needTypeCheck(in *table.Input, e entry) error {
	const beforeTrap = 3 // load the hash, add the callee's, branch
	_, r := instructionAt(in.Program, e.site())
	frag := in.FragmentAt(r.Start)
	if r.End < frag.End {
		_, call := instructionAt(in.Program, r.End)
		r.End = call.End
	}
	for n := 0; n < beforeTrap && r.Start > frag.Start; {
		r.Start--
		if in.Lifter.IsInstruction(r.Start) {
			n++
		}
	}
	in.AddBundle(program.Bundle{Range: r, Traits: program.BundleLeaves})
	return nil
}

// hasJump reports whether control may leave the code in r other than at its end or by a call.
func hasJump(p *program.Program, r addr.Range) bool {
	for at := r.Start; at < r.End; {
		inst, bytes := instructionAt(p, at)
		if inst.Flow == isa.Invalid || inst.Flow >= isa.Branch {
			return true
		}
		at = bytes.End
	}
	return false
}
