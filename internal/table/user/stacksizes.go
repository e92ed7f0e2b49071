package user

import "github.com/gobolt/gobolt/internal/elf/input"

// stackSizes is .stack_sizes, whose entries are an address and a ULEB128 size.
func stackSizes() functionList {
	return functionList{func(s *input.Section) bool { return s.Name == ".stack_sizes" }, stackSizeFields}
}

func stackSizeFields(f *input.File, s *input.Section) (fields []uint64, err error) {
	c := f.Cursor(s)
	for c.More() {
		fields = append(fields, c.Offset())
		c.U64()
		c.ULEB()
	}
	return fields, c.Err()
}
