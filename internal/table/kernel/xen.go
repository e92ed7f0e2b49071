package kernel

import (
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// XenField is the value of a note by which a hypervisor enters the kernel. No KASLR list has it.
type XenField struct {
	At   addr.In
	Size uint64
	// Physical says that the address is a physical one.
	Physical bool
}

// XenFields returns those in a section of notes, up to any damage.
func XenFields(s *input.Section) (fields []XenField) {
	const entry, hypercallPage, physicalEntry = 1, 2, 18
	for c := cursor.New(s.Name, s.Data, binary.LittleEndian); c.More(); {
		nameSize, size, kind := uint64(c.U32()), uint64(c.U32()), c.U32()
		name := c.Bytes(addr.AlignUp(nameSize, 4))
		at := s.Start + addr.In(c.Offset())
		c.Bytes(addr.AlignUp(size, 4))
		if c.Err() != nil {
			break
		}
		if string(name) == "Xen\x00" && (kind == entry || kind == hypercallPage || kind == physicalEntry) {
			fields = append(fields, XenField{At: at, Size: size, Physical: kind == physicalEntry})
		}
	}
	return fields
}
