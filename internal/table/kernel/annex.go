package kernel

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/table"
)

// hasAnnex reports whether moveToAnnex may be called.
func (k *Kernel) hasAnnex() bool { return false }

// moveToAnnex stores read-only data that outgrew its place, and makes the symbols, given by their offsets in it, name it.
func (k *Kernel) moveToAnnex(out *table.Output, name string, data []byte, symbols map[string]uint64) addr.Out {
	return 0
}

// growBrk reserves zeroed, writable memory, of brkRoom bytes at most.
func (k *Kernel) growBrk(out *table.Output, size uint64) addr.Out { return 0 }

// brkRoom is the most that growBrk can give.
func (k *Kernel) brkRoom() uint64 { return 0 }
