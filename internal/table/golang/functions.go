package golang

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/format/pclntab"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// readFunctions states what the records need of the code.
func (t *Tables) readFunctions(in *table.Input) error {
	var runs pclntab.Runs
	var inst isa.Inst
	// keep sees to an instruction that a new layout might do without.
	keep := func(a addr.In) {
		frag := in.FragmentAt(a)
		if frag == nil || a >= frag.End {
			return
		}
		in.Arch.Decode(frag.Bytes(a), a, &inst)
		if inst.Flow == isa.Nop || inst.Flow == isa.Jump {
			frag.Statements = append(frag.Statements, a)
		}
	}
	owners := map[addr.In]*program.InputFragment{} // of the inline trees
	for i := range t.listed {
		f := &t.listed[i]
		if !f.IsGo() {
			continue
		}
		frag := in.FragmentAt(f.Start)
		for _, ref := range frag.Refs {
			// The runtime reads the frame's size at the return address, even of a call that never returns.
			next := frag.PlaceOf(ref) + addr.In(ref.Field.Size())
			if ref.Use != program.Calls || next >= frag.End {
				continue
			}
			in.Arch.Decode(frag.Bytes(next), next, &inst)
			if inst.Flow == isa.Nop {
				frag.Statements = append(frag.Statements, next)
			}
		}
		if f.Start != f.Entry {
			continue
		}
		// The first instruction is never an inlined one, so that a function's address gives its name.
		keep(f.Entry)
		if offset := f.Record.DeferReturn(); offset != 0 {
			in.Enter(f.Entry+addr.In(offset), program.ByUnwinder)
		}
		runs = t.AppendRuns(runs[:0], f.Record.ValuesOffset(pclntab.FrameSize))
		if len(runs) > 1 {
			frag.PrologueEnd = f.Entry + addr.In(runs[0].End)
		}
		runs = t.AppendRuns(runs[:0], f.Record.ValuesOffset(pclntab.InlineIndex))
		tree := t.FuncdataOf(f.Record, pclntab.InlineTree)
		if other := owners[tree]; other != nil {
			other.Restrict(program.Rigid, reason.SharedUnwindEntry)
			frag.Restrict(program.Rigid, reason.SharedUnwindEntry)
		} else if tree != 0 {
			owners[tree] = frag
		}
		t.eachInlinedCall(t.Rest(tree), runs, func(call pclntab.InlinedCall) { keep(f.Entry + addr.In(call.Parent())) })
	}
	for _, frag := range in.Fragments {
		slices.Sort(frag.Statements)
		frag.Statements = slices.Compact(frag.Statements)
	}
	return nil
}

// eachInlinedCall visits a tree, which is as long as the function's inline indexes show.
func (t *Tables) eachInlinedCall(tree []byte, indexes pclntab.Runs, visit func(pclntab.InlinedCall)) {
	for i := range indexes.Highest() + 1 {
		call, ok := t.Magic.InlinedCall(tree, i)
		if !ok {
			return
		}
		visit(call)
	}
}

// isEntry reports whether a Go function starts at an address.
func isEntry(p *program.Program, a addr.In) bool { return p.DescribedEntry(a) != nil }

// wrapped returns where a wrapper's record names the function that it wraps, and that function; or zeros.
func (t *Tables) wrapped(p *program.Program, f *gobinary.Fragment) (place, target addr.In) {
	place = t.FuncdataOf(f.Record, pclntab.WrapperInfo)
	target = t.Address(uint32(t.Number(place, 4)))
	if t.BytesAt(place, 4) == nil || !isEntry(p, target) {
		return 0, 0
	}
	return place, target
}
