package kernel

import (
	"debug/elf"
	"errors"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

const (
	// ModuleCounters is the section in which a module counts. The linked form of a module always has it, as room.
	ModuleCounters = ".gobolt.counts"
	// PatchableEntries lists the padding before functions. A kernel's link discards it, and a module's does not.
	PatchableEntries = "__patchable_function_entries"
)

// IsModule tells a loadable module of the kernel, as an object file or in its linked form.
func IsModule(f *input.File) bool {
	return f.Object != nil || f.Type == elf.ET_REL && (f.Section(".modinfo") != nil || f.Section(".gnu.linkonce.this_module") != nil)
}

// ModuleTables is Tables for the linked form of a module. The loader makes its kallsyms from .symtab.
func (k *Kernel) ModuleTables() []table.Table {
	tables := []table.Table{table.ReadOnly(readText), table.ReadOnly(readModuleText)}
	for _, t := range k.entryTables {
		tables = append(tables, t)
	}
	return append(tables, k.orc)
}

// readModuleText keeps probes out of the sections that the loader knows by name, such as .noinstr.text and .init.text.
func readModuleText(in *table.Input) error {
	for _, frag := range in.Fragments {
		if frag.Section.Name != ".text" {
			frag.NoProbes = true
		}
	}
	return nil
}

// takeModuleSpace takes from the start of the room at the end of .text, as the module keeps that only as far as it is used.
func takeModuleSpace(p *program.Plan, size uint64) (addr.In, error) {
	if len(p.Space) == 0 {
		return 0, errors.New("has no function in .text that could take probes")
	}
	room := &p.Space[len(p.Space)-1]
	at := room.Start
	room.Start = addr.AlignUp(at+addr.In(size), functionAlign)
	return at, nil
}
