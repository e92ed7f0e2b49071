package user

import (
	"github.com/gobolt/gobolt/internal/codemap"
	"github.com/gobolt/gobolt/internal/elffile"
)

// funcMap is .llvm_func_map.
func funcMap() functionList { return functionList{codemap.IsFuncMap, funcMapFields} }

func funcMapFields(f *elffile.File, s *elffile.Section) (fields []uint64, err error) {
	entries, err := codemap.ReadFuncMap(f, s)
	for _, e := range entries {
		fields = append(fields, e.Address.Field)
	}
	return fields, err
}
