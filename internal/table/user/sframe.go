package user

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/table"
)

// simpleFrames drops .sframe, which repeats a part of .eh_frame for stack tracers.
type simpleFrames struct{ section *input.Section }

func (t *simpleFrames) Read(in *table.Input) error {
	t.section = in.File.Section(".sframe")
	if t.section != nil {
		in.Claim(t.section)
	}
	return nil
}

func (t *simpleFrames) Write(out *table.Output) error {
	const segmentType elf.ProgType = 0x6474e554 // PT_GNU_SFRAME
	if t.section == nil {
		return nil
	}
	if t.section.Loaded() {
		retireSection(out, t.section)
	} else {
		out.Drop(t.section)
	}
	for i, h := range out.Headers {
		if h.Type == segmentType {
			out.Headers[i] = output.Header{}
		}
	}
	out.Warn("dropped .sframe, which would describe the old layout; .eh_frame has the same rules")
	return nil
}
