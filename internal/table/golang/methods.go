package golang

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// The types name their methods by offsets from the start of the text, which have no relocations even in a PIE.

func (t *Tables) method(place addr.In) addr.In { return t.Address(uint32(t.Number(place, 4))) }

func (t *Tables) readMethods(in *table.Input, types *gobinary.Types) error {
	t.methods = types.Offsets
	for _, place := range t.methods {
		if !isEntry(in.Program, t.method(place)) {
			return fmt.Errorf("the Go method at %s names no function, so its types are not those of %s; use the file as the linker wrote it", place, t.Build.Release)
		}
		in.Enter(t.method(place), program.ByPointer)
	}
	return nil
}

func (t *Tables) writeMethods(out *table.Output, text addr.Out) error {
	return parallel.Each(out.Pool, t.methods, func(place addr.In) error {
		t.Order.PutUint32(out.Old(place), uint32(out.Map.Pointer(t.method(place))-text))
		return nil
	})
}
