package kernel

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// jumpLabels lists the nops that the kernel turns into jumps, and the jumps that it turns into nops.
func jumpLabels() *tableKind {
	return &tableKind{name: "jump labels", where: bounded("__jump_table", "__jump_table"), need: needJumpLabel, verify: verifyJumpLabel,
		layouts: []entryLayout{{size: 16, fields: []entryField{
			{"site", 0, isa.Rel32, namesSite}, {"target", 4, isa.Rel32, namesTarget}, {"key", 8, isa.Rel64, namesData}}}}}
}

func needJumpLabel(in *table.Input, e entry) error {
	inst, r := instructionAt(in.Program, e.site())
	target := e.address(1)
	if !isJumpLabel(in.Arch, &inst, r.Start, target) {
		return fmt.Errorf("its site, %s, is neither a jump to %s nor a nop that can become one", in.Describe(r.Start), in.Describe(target))
	}
	bundle := program.Bundle{Range: r, Traits: program.BundleRewritten | program.BundleLeaves}
	if int(inst.Len) < in.Arch.JumpSize(isa.Always, isa.Far) {
		bundle.Wider = in.Arch.WidePatchSite(inst.Flow, target)
		if in.FragmentAt(target) != in.FragmentAt(r.Start) {
			in.Pin(r.Start, reason.ShortJumpLabel)
			in.Pin(target, reason.ShortJumpLabel)
		}
	}
	in.AddBundle(bundle)
	return nil
}

// isJumpLabel reports whether the instruction at a site is a jump to the target, or a nop of such a jump's size.
func isJumpLabel(arch isa.Arch, inst *isa.Inst, site, target addr.In) bool {
	size := int(inst.Len)
	return (inst.Flow == isa.Nop || inst.Flow == isa.Jump && inst.Target == target) &&
		(size == arch.JumpSize(isa.Always, isa.Far) || size == arch.JumpSize(isa.Always, int64(target-site)))
}

// verifyJumpLabel looks at the output's bytes, since the site may have been widened.
func verifyJumpLabel(out *table.Output, e entry) bool {
	if !out.Map.Moved(e.site()) && !out.Map.Moved(e.address(1)) {
		return true
	}
	site, target := e.moved(out.Map, 0), e.moved(out.Map, 1)
	s := out.SectionAt(site)
	if s == nil {
		return false
	}
	var inst isa.Inst
	out.Program.Arch.Decode(s.Data[site-s.Addr:], addr.In(site), &inst)
	return isJumpLabel(out.Program.Arch, &inst, addr.In(site), addr.In(target))
}
