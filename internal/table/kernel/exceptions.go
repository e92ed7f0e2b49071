package kernel

import (
	"errors"
	"sync"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// typeZeropad is the type whose handler takes the load's length from the distance to the fixup.
const typeZeropad = 20

// exceptionTable lists the instructions that may fault, and where each then goes on.
// The third field is a number or, in older kernels, the distance to a handler. A number may look like one by chance.
func exceptionTable(f *input.File) *tableKind {
	functions := sync.OnceValue(func() map[addr.In]bool {
		starts := map[addr.In]bool{}
		for i := range f.Symbols.All {
			if s := &f.Symbols.All[i]; s.IsFunc() {
				starts[s.Value] = true
			}
		}
		return starts
	})
	hasHandler := func(_ *input.File, e entry) error {
		if !functions()[e.address(2)] {
			return errors.New("has a handler that is no function")
		}
		return nil
	}
	insn, fixup := entryField{"insn", 0, isa.Rel32, namesSite}, entryField{"fixup", 4, isa.Rel32, namesTarget}
	return &tableKind{name: "exception table", where: bounded("__ex_table", "__ex_table"), sorted: true, need: needFixup, layouts: []entryLayout{
		{size: 12, fields: []entryField{insn, fixup, {"handler", 8, isa.Rel32, namesFunction}}, check: hasHandler},
		{size: 12, fields: []entryField{insn, fixup}, numbers: []entryNumber{{"data", 8, 4}}},
	}}
}

func needFixup(in *table.Input, e entry) error {
	_, r := instructionAt(in.Program, e.site())
	bundle := program.Bundle{Range: r, Traits: program.BundleLeaves}
	if uint8(e.number("data")) == typeZeropad {
		bundle.Traits |= program.BundleSticks
	}
	in.AddBundle(bundle)
	return nil
}
