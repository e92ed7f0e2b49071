package probes

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Whether the flags are live is found by following the code until each path
// reads or sets them, which is nearly always within a few instructions. The
// ABI lets calls and returns change them; hand-written code that counts on more
// shows it by reading them at a function's start, or behind a call.

// doubt says how to answer when the search cannot tell.
type doubt bool

const (
	sureOnly doubt = false
	cautious doubt = true
)

// maxFlagSteps bounds the instructions that one search looks at.
const maxFlagSteps = 96

// flagReader is one thread's view of the survey.
type flagReader struct {
	*survey
	// These would go to the heap as locals, since the decoder is called through an interface.
	// walked is for a loop over instructions, and inst for a look aside.
	walked, inst isa.Inst
	// near is the fragment that the last search went to, or nil.
	near *program.InputFragment
}

// flagsRead reports whether the code from an address on reads the flags before it sets them.
func (s *flagReader) flagsRead(at addr.In, mode doubt) bool {
	search := flagSearch{flagReader: s, mode: mode, steps: maxFlagSteps}
	return search.from(at)
}

type flagSearch struct {
	*flagReader
	mode  doubt
	steps int
	seen  [16]addr.In // targets of jumps
	jumps int
}

func (fs *flagSearch) from(at addr.In) bool {
	if fs.near == nil || !fs.near.Contains(at) {
		fs.near = fs.p.FragmentAt(at)
	}
	frag := fs.near
	for inst, next := &fs.inst, at; frag != nil; at = next {
		if at >= frag.End {
			return frag.Falls && fs.jump(frag.FallsTo)
		}
		fs.steps--
		if fs.steps < 0 {
			return bool(fs.mode)
		}
		if bundle := frag.BundleAt(at); bundle != nil && bundle.Traits&program.BundleRewritten != 0 && bundle.Traits&program.BundleLeaves == 0 {
			return bool(fs.mode)
		}
		code := frag.Bytes(at)
		if effects := fs.p.Arch.Effects(code); effects&(isa.ReadsFlags|isa.SetsFlags) != 0 {
			return effects&isa.ReadsFlags != 0
		}
		kept := fs.mode == cautious && fs.keepsFlags[frag.Index]
		fs.p.Arch.Decode(code, at, inst)
		next = at + addr.In(inst.Len)
		switch inst.Flow {
		case isa.Invalid, isa.Breakpoint:
			return bool(fs.mode)
		case isa.Return, isa.Trap, isa.Halt:
			return kept
		case isa.IndirectCall:
			return fs.mode == cautious && (kept || fs.surelyRead(next))
		case isa.Call:
			callee := fs.p.FragmentAt(inst.Target)
			if fs.p.OnlyAssemblyKeepsFlags && callee != nil && callee.Handwritten && !fs.p.NeverReturns(inst.Target) {
				continue // Go's compiler knows of assembly routines that keep the flags, such as duffzero
			}
			return fs.mode == cautious && callee != nil && (fs.keepsFlags[callee.Index] || fs.surelyRead(inst.Target))
		case isa.IndirectJump:
			return kept || fs.mode == cautious && hasJumpTargets(frag.Func)
		case isa.Jump:
			return fs.jump(inst.Target)
		case isa.Branch, isa.FixedBranch:
			if fs.jump(inst.Target) {
				return true
			}
		}
	}
	return false
}

func (fs *flagSearch) surelyRead(at addr.In) bool {
	// A search of its own would go to the heap.
	outer := *fs
	fs.mode, fs.steps, fs.jumps = sureOnly, maxFlagSteps, 0
	read := fs.from(at)
	*fs = outer
	return read
}

func (fs *flagSearch) jump(target addr.In) bool {
	switch {
	case slices.Contains(fs.seen[:fs.jumps], target):
		return false
	case fs.jumps == len(fs.seen):
		return bool(fs.mode)
	}
	fs.seen[fs.jumps] = target
	fs.jumps++
	return fs.from(target)
}

// hasJumpTargets reports whether an indirect jump may stay within the function.
func hasJumpTargets(f *program.Function) bool {
	return len(f.Fragments) > 1 || f.Treatment != program.Free || slices.ContainsFunc(f.Fragments[0].Labels, func(l program.Label) bool {
		return l.RefKinds&(program.ByTable|program.ByPointer) != 0
	})
}
