// Package kernel has the tables of the Linux kernel, one file each.
package kernel

import (
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/table"
)

// Kernel is a vmlinux file with its tables parsed.
type Kernel struct {
	file *elffile.File
	arch isa.Arch

	kallsyms *kallsyms
}

// Is tells a kernel by its content.
func Is(f *elffile.File) bool {
	text := f.Section(".text")
	return text != nil && int64(text.Start) < 0
}

// Open finds the tables and their layouts.
func Open(f *elffile.File, arch isa.Arch) (*Kernel, error) {
	k := &Kernel{file: f, arch: arch}
	var err error
	k.kallsyms, err = openKallsyms(k)
	return k, err
}

// Stretches returns code that has no symbol but is known to start and end at instructions.
func (k *Kernel) Stretches() []addr.Range { return nil }

// Tables returns the tables in the order in which they are read and written.
func (k *Kernel) Tables() []table.Table {
	return slices.Concat([]table.Table{table.ReadOnly(readText), k.kallsyms})
}
