package kernel

import (
	"errors"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// CounterRoom is the most bytes that AddCounters can give.
func (k *Kernel) CounterRoom() uint64 {
	if IsModule(k.file) {
		return k.file.Section(ModuleCounters).Size()
	}
	return k.brkRoom()
}

// AddCounters reserves writable memory that starts as zeros.
func (k *Kernel) AddCounters(out *table.Output, size uint64) addr.Out {
	if IsModule(k.file) {
		return k.file.Section(ModuleCounters).Start.Unmoved()
	}
	return k.growBrk(out, size)
}

// ErrNoSpace says that the text has no padding to spare.
var ErrNoSpace = errors.New("has no free space in .text for probes")

// TakeSpace withholds some bytes of the free space in the text, which boot neither frees nor changes.
func TakeSpace(p *program.Plan, size uint64) (addr.In, error) {
	if IsModule(p.File) {
		return takeModuleSpace(p, size)
	}
	for i := range p.Space {
		if r := &p.Space[i]; r.Size() >= 2*size {
			r.End = (r.End - addr.In(size)) &^ 7
			return r.End, nil
		}
	}
	return 0, ErrNoSpace
}
