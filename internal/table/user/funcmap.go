package user

import (
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/llvmmap"
)

// funcMap is .llvm_func_map.
func funcMap() functionList { return functionList{llvmmap.IsFuncMap, funcMapFields} }

func funcMapFields(f *input.File, s *input.Section) (fields []uint64, err error) {
	entries, err := llvmmap.ReadFuncMap(f, s)
	for _, e := range entries {
		fields = append(fields, e.Address.Field)
	}
	return fields, err
}
