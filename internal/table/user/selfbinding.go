package user

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/isa/binding"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// SelfBinding binds a library's calls to its own functions. It says which calls become direct, and spares
// the loader their symbols. Only the PLT's slots change: the others hold a function's address,
// which must equal the one that a program has for it.
type SelfBinding struct{}

// Read implements table.Table.
func (SelfBinding) Read(in *table.Input) error {
	slots, err := binding.Slots(in.File, in.Arch)
	if err != nil {
		return err
	}
	in.Bound = program.OwnCallees{ByEntry: map[addr.In]addr.In{}, BySlot: map[addr.In]addr.In{}}
	for slot, definition := range in.Own.BySlot {
		if slots[slot] == definition {
			in.Bound.BySlot[slot] = definition
		}
	}
	for entry, definition := range in.Own.ByEntry {
		if slots[in.Arch.PLTSlot(in.File.SectionAt(entry).From(entry), entry)] == definition && program.MayBypassPLT(in.PLT[entry]) {
			in.Bound.ByEntry[entry] = definition
		}
	}
	if len(in.Bound.BySlot) == 0 {
		in.Warnings = append(in.Warnings, "the file imports none of its own functions that may be bound, so "+hint.BindSelf+" has no effect")
	}
	return nil
}

// Write implements table.Table. A file that binds lazily needs no change, as an entry that nothing calls is never looked up.
func (SelfBinding) Write(out *table.Output) error {
	plt := binding.FindEagerPLT(out.File)
	if plt == nil {
		return nil
	}
	relocs, err := out.File.DynamicRelocs(plt.Section)
	if err != nil {
		return err
	}
	changed := false
	for i := range relocs {
		if definition, isBound := out.Program.Bound.BySlot[relocs[i].At]; isBound {
			out.MakeRelative(plt.Section, i, out.Map.Pointer(definition))
			changed = true
		}
	}
	if changed {
		// Under LD_PROFILE or an auditor, glibc binds every PLT lazily, and then refuses relative relocations. So all join the other table.
		binary.LittleEndian.PutUint64(out.Old(plt.OthersSize.At), plt.OthersSize.Value+plt.Size.Value)
		binary.LittleEndian.PutUint64(out.Old(plt.Size.At), 0)
	}
	return nil
}
