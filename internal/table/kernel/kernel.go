// Package kernel has the tables of the Linux kernel, one file each.
package kernel

import (
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// Kernel is a vmlinux file with its tables parsed.
type Kernel struct {
	file *input.File
	arch isa.Arch

	entryTables  []*entryTable
	bssExtension *bssExtension
	orc          *orcTable
	kallsyms     *kallsyms
}

// Is tells a kernel, or the linked form of a module, by its content: its code lies in the upper half of the
// address space, where no program can, and it has Linux's banner or one of its tables.
func Is(f *input.File) bool {
	if f.Object != nil {
		return true
	}
	if text := f.Section(".text"); text == nil || int64(text.Start) >= 0 {
		return false
	}
	kinds := tableKinds(f)
	hasSection := func(kind *tableKind) bool { return kind.where.section != "" && f.Section(kind.where.section) != nil }
	return slices.ContainsFunc(kinds, hasSection) || f.Section(".orc_unwind") != nil ||
		f.Symbols.Lookup("linux_banner") != nil || f.Symbols.Lookup("_stext") != nil || len(tableBounds(f, kinds)) > 0
}

// Open finds the tables and their layouts.
func Open(f *input.File, arch isa.Arch) (*Kernel, error) {
	k := &Kernel{file: f, arch: arch}
	if err := k.openEntryTables(); err != nil {
		return nil, err
	}
	var err error
	k.bssExtension = openBSSExtension(f)
	k.orc, err = k.openORC()
	if err != nil {
		return nil, err
	}
	k.kallsyms, err = openKallsyms(k)
	return k, err
}

func (k *Kernel) openEntryTables() error {
	kinds := tableKinds(k.file)
	bounds := tableBounds(k.file, kinds)
	for _, kind := range kinds {
		r, err := kind.where.find(k.file, bounds)
		if err != nil {
			return fmt.Errorf("%s: %w", kind.name, err)
		}
		if r.Size() == 0 {
			continue
		}
		t, err := openEntries(k.file, kind, r)
		if err != nil {
			return err
		}
		for _, other := range k.entryTables {
			if other.Overlaps(r) {
				return fmt.Errorf("%s: the table overlaps that of the %s; the file is damaged", t.name, other.name)
			}
		}
		k.entryTables = append(k.entryTables, t)
	}
	return nil
}

// Tables returns the tables in the order in which they are read and written.
func (k *Kernel) Tables() []table.Table {
	tables := []table.Table{table.ReadOnly(readText)}
	for _, t := range k.entryTables {
		tables = append(tables, t)
	}
	return append(tables, k.orc, k.kallsyms, k.bssExtension, kallsymsFill{k.kallsyms}, shiftNote{})
}
