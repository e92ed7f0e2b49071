package inspect

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/llvmmap"
)

type funcMap struct {
	Functions []funcMapEntry `json:"functions"`
}

type funcMapEntry struct {
	location
	Count *uint64 `json:"dynamic_instruction_count,omitempty"`
}

// FuncMap lists the entries of .llvm_func_map.
func FuncMap(f *input.File) (Report, error) {
	view := funcMap{[]funcMapEntry{}}
	names := newSymbols(f)
	for _, s := range llvmmap.FuncMaps(f) {
		resolver, err := llvmmap.NewResolver(f, s)
		if err != nil {
			return nil, err
		}
		entries, err := llvmmap.ReadFuncMap(f, s)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			l, err := names.resolve(resolver, e.Address)
			if err != nil {
				return nil, err
			}
			view.Functions = append(view.Functions, funcMapEntry{l, optional(e.Count, e.HasCount)})
		}
	}
	return document{view}, nil
}

func (v funcMap) text(say say) {
	if len(v.Functions) == 0 {
		say("no function map: the file has no entries in a section %s", llvmmap.FuncMapName)
	}
	for _, e := range v.Functions {
		count := "-"
		if e.Count != nil {
			count = fmt.Sprint(*e.Count)
		}
		say("%s %s %s", e.label(), e.Address, count)
	}
}
