package load

import (
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table/kernel"
	"github.com/gobolt/gobolt/internal/table/user"
)

// moduleTarget describes the linked form of a kernel module. It has all its relocations, and ample room at the end of .text.
func moduleTarget(f *input.File, arch isa.Arch) (*target, error) {
	k, err := kernel.Open(f, arch)
	if err != nil {
		return nil, err
	}
	return &target{
		constraints: program.Constraints{Validated: true, FunctionAlign: 16, TracesByName: true},
		tables:      append(k.ModuleTables(), user.CommonTables(kernel.DataPointers())...),
		code:        k.Stretches(),
		kernel:      k,
	}, nil
}
