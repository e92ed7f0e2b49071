package lift

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
)

// Sketch returns a copy of a free function that has blocks, and leaves the function itself
// as it is. The copy is good until the builder's next use.
func (b *Builder) Sketch(p *program.Program, f *program.Function) *program.Function {
	sketch := &program.Function{Parts: f.Parts, Verdict: f.Verdict}
	b.LendBlocks(p, sketch)
	return sketch
}

// LastInstruction returns the place that a profile gives as the source of a block's edges.
func LastInstruction(p *program.Program, f *program.Function, b *program.Block) addr.In {
	if b.JumpSize > 0 || b.BodySize == 0 {
		return b.Body().End
	}
	return b.Start + addr.In(isa.LastIn(p.Arch, f.Parts[b.Part].Bytes(b.Start)[:b.BodySize]))
}
