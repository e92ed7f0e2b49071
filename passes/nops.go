package passes

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// dropNops takes the nops out of the blocks that ran, but for those that a table needs. They aligned code in the old layout.
func dropNops(c *planner, f *program.Graph) {
	nothing := new(isa.Snippet)
	var inst isa.Inst
	for id := range f.Blocks {
		b := &f.Blocks[id]
		frag := f.Fragments[b.Fragment]
		for at := b.Start; at < b.Body().End && (b.Count > 0 || c.Shuffle); at += addr.In(inst.Len) {
			c.plan.Arch.Decode(frag.Bytes(at), at, &inst)
			if inst.Flow == isa.Nop && !frag.IsStatement(at) && frag.BundleAt(at) == nil {
				f.AddEdit(program.BlockID(id), program.Edit{At: at, Code: nothing, Replaces: inst.Len})
			}
		}
	}
}
