package user

import (
	"encoding/binary"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/llvmmap"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// blockMaps is .llvm_bb_addr_map. From version 2 on, blocks have IDs and an
// entry may have several ranges, so it can describe any layout in which each
// of the compiler's blocks stays in one piece.
type blockMaps struct{ sections []*input.Section }

func (t *blockMaps) Read(in *table.Input) error {
	for _, s := range llvmmap.BlockMaps(in.File) {
		if !isPlainMetadata(s) {
			continue
		}
		in.Claim(s)
		t.sections = append(t.sections, s)
		functions, _ := llvmmap.ReadBlockMap(in.File, s) // Write reports the error
		for _, fn := range functions {
			for _, r := range fn.Ranges {
				constrainBlocks(in.Draft, fn.Version, r)
			}
		}
	}
	return nil
}

func blockRange(r llvmmap.Range, b llvmmap.Block) addr.Range {
	start := r.Base.Value + addr.In(b.Offset)
	return addr.Range{Start: start, End: start + addr.In(b.Size)}
}

func constrainBlocks(p *program.Draft, version uint8, r llvmmap.Range) {
	frag := p.FragmentAt(r.Base.Value)
	if frag == nil {
		return
	}
	if version < 2 {
		frag.Restrict(program.Rigid, reason.OldBlockMap)
	}
	for _, b := range r.Blocks {
		code := blockRange(r, b)
		if code.End > frag.End {
			p.KeepTogether(addr.Range{Start: frag.Start, End: code.End}, reason.SharedBlockMap)
			return
		}
		if _, inner := blockFlow(p.Arch, frag.Bytes(code.Start)[:code.Size()]); inner {
			frag.Restrict(program.Rigid, reason.BlockMapFlow)
		}
	}
}

// blockFlow returns the flow of a block's last instruction, and whether anything but jumps and traps follows a jump.
func blockFlow(arch isa.Arch, code []byte) (last isa.Flow, inner bool) {
	var inst isa.Inst
	last = isa.Plain
	for left := false; len(code) > 0; code = code[min(int(inst.Len), len(code)):] {
		arch.Decode(code, 0, &inst)
		last = inst.Flow
		leaves := last == isa.Branch || last.Ends()
		inner = inner || left && !leaves && last != isa.Breakpoint
		left = left || leaves
	}
	return last, inner
}

func (t *blockMaps) Write(out *table.Output) error {
	if len(t.sections) == 0 {
		return nil
	}
	mover := blockMover{out, out.FragmentsByFunction()}
	for _, s := range t.sections {
		functions, err := llvmmap.ReadBlockMap(out.File, s)
		if err != nil {
			dropUnreadable(out, s, err)
			continue
		}
		var data []byte
		var fields []uint64
		for _, fn := range functions {
			if slices.ContainsFunc(fn.Ranges, mover.isReshaped) {
				fn.Ranges = mover.newRanges(fn.Ranges)
				var own []uint64
				data, own = llvmmap.AppendFunction(data, fn)
				fields = append(fields, own...)
				continue
			}
			start := uint64(len(data))
			data = append(data, s.Data[fn.Start:fn.End]...)
			for _, r := range fn.Ranges {
				at := start + r.Base.Field - fn.Start
				binary.LittleEndian.PutUint64(data[at:], uint64(out.Map.Exact(r.Base.Value)))
				if out.Program.FragmentAt(r.Base.Value) != nil {
					fields = append(fields, at)
				}
			}
		}
		out.Of(s).Data = data
		out.RelocateSection(out.Of(s), func(yield func(addr.Out, isa.Field) bool) {
			for _, at := range fields {
				if !yield(addr.Out(at), isa.Abs64) {
					return
				}
			}
		})
	}
	return nil
}
