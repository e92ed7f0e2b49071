package user

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// entryPoints are the ELF header's entry, DT_INIT and DT_FINI. The slots of the
// init and fini arrays are pointers like any other.
type entryPoints struct{}

func (entryPoints) Read(in *table.Input) error {
	in.Enter(in.File.Entry, program.ByExport|program.ByCall)
	for _, entry := range in.File.Dynamic {
		if (entry.Tag == elf.DT_INIT || entry.Tag == elf.DT_FINI) && in.File.BytesAt(entry.At, 8) != nil {
			in.AddPointer(entry.At, addr.In(entry.Value), isa.Abs64, program.ByExport|program.ByCall)
		}
	}
	return nil
}

func (entryPoints) Write(out *table.Output) error {
	out.Entry = out.Map.Pointer(out.File.Entry)
	return nil
}
