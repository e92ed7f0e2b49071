package load

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// target describes one kind of file. Each kind has a file of its own beside this one, and no later step asks for the kind.
type target struct {
	// constraints say what the steps may do, and where moved code finds room.
	constraints program.Constraints
	// tables are read and written in this order.
	tables []table.Table
	// code is what the tables show to be code, besides the symbols.
	code []addr.Range
	// extents are the functions of a described program.
	extents []lift.Extent
	kernel  *kernel.Kernel
}

func targetOf(f *input.File, arch isa.Arch) (*target, error) {
	if kernel.IsModule(f) {
		return moduleTarget(f, arch)
	}
	if kernel.Is(f) {
		return kernelTarget(f, arch)
	}
	if gobinary.Is(f) {
		return goTarget(f, arch)
	}
	return userTarget(f, arch)
}

// discover cuts the code into fragments.
func (t *target) discover(f *input.File, arch isa.Arch) (*program.Draft, error) {
	if t.constraints.Described {
		return lift.DiscoverDescribed(f, arch, t.extents, t.code, t.constraints)
	}
	return lift.Discover(f, arch, t.code, t.constraints)
}
