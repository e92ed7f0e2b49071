package rewrite

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/runtime"
)

// newRuntimeSection returns the section for injected routines, still empty.
func newRuntimeSection() *output.Section {
	return &output.Section{Name: ".text.gobolt.runtime", Type: elf.SHT_PROGBITS, Flags: elf.SHF_EXECINSTR, Align: 64}
}

// describeRoutines gives injected routines their symbols and unwind entries.
func describeRoutines(out *table.Output, routines *runtime.Routines) {
	out.Frames = append(out.Frames, routines.Frames...)
	for _, s := range routines.Symbols {
		out.Routines = append(out.Routines, table.Routine(s))
	}
}
