package load

import (
	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table/user"
)

// userTarget describes a program or a shared library. What does not fit its text goes into new segments.
func userTarget(f *input.File, arch isa.Arch) (*target, error) {
	frames, err := user.ReadFrames(f)
	if err != nil {
		return nil, err
	}
	patchable, err := user.ReadPatchableEntries(f, arch)
	if err != nil {
		return nil, err
	}
	// Where branches have a short range, padding and distant cold code would put them out of reach.
	unlimitedRange := arch.Traits().BranchRange == nil
	return &target{
		constraints: program.Constraints{
			NoRelocs:         !HasCodeRelocs(f),
			DemandsMarks:     f.Property(arch.Traits().MarksProperty)&1 != 0,
			MayGrow:          true,
			MayKeepOldCopies: true,
			MayReuseText:     unlimitedRange,
			MayPad:           unlimitedRange,
			HasStartUp:       true,
			ProbesMayCall:    true,
			CopiesFrom:       note.CopiesFrom(f),
		},
		tables: user.Tables(frames, patchable),
		code:   append(frames.Ranges(), patchable.Prefixes...),
	}, nil
}
