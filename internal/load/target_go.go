package load

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table/golang"
	"github.com/gobolt/gobolt/internal/table/user"
)

// goTarget describes a Go program. Its runtime's tables take the place of symbols and relocations.
func goTarget(f *input.File, arch isa.Arch) (*target, error) {
	tables, err := golang.Open(f, arch)
	if err != nil {
		return nil, err
	}
	frames, err := user.ReadFrames(f)
	if err != nil {
		return nil, err
	}
	// Go's linker aligns functions to this, and pads its jumps to suit.
	align, gap := uint64(16), uint64(0)
	if f.Machine == elf.EM_X86_64 {
		align = 32
		// Profiles and inlined calls name an instruction by its address plus one, and a return has only one byte.
		gap = 1
	}
	return &target{
		constraints: program.Constraints{
			Validated:              true,
			Described:              true,
			MovesTogether:          true,
			MayDropNops:            true,
			MayGrow:                true,
			MayOmit:                true,
			MayPad:                 arch.Traits().BranchRange == nil,
			FragmentGap:            gap,
			FunctionAlign:          align,
			HasStartUp:             true,
			OnlyAssemblyKeepsFlags: true,
			NoExceptionTables:      true,
			StackIsTight:           true,

			RecoversFromFaults: true,
			RestartsFunctions:  true,
		},
		tables:  user.TablesAround(frames, tables),
		code:    frames.Ranges(),
		extents: tables.Extents(),
	}, nil
}
