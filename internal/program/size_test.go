package program

import (
	"testing"
	"unsafe"
)

// A large program has millions of these, so they decide how much memory a rewrite takes.
func TestSizesOfTheCommonRecords(t *testing.T) {
	for name, size := range map[string][2]uintptr{
		"Ref":     {unsafe.Sizeof(Ref{}), 16},
		"Pointer": {unsafe.Sizeof(Pointer{}), 24},
		"Block":   {unsafe.Sizeof(Block{}), 96},
	} {
		if size[0] > size[1] {
			t.Errorf("a %s takes %d bytes, up from %d", name, size[0], size[1])
		}
	}
}
