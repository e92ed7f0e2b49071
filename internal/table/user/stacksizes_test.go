package user

import (
	"encoding/binary"
	"testing"

	"github.com/gobolt/gobolt/internal/elf/input"
)

func FuzzStackSizes(f *testing.F) {
	f.Add([]byte{0, 0x10, 0, 0, 0, 0, 0, 0, 0x88, 1})
	f.Fuzz(func(t *testing.T, data []byte) {
		fields, err := stackSizeFields(&input.File{Order: binary.LittleEndian}, &input.Section{Name: ".stack_sizes", Data: data})
		if err == nil && len(fields) > 0 && fields[len(fields)-1]+8 >= uint64(len(data)) {
			t.Errorf("the last of %v lies outside %d bytes", fields, len(data))
		}
	})
}
