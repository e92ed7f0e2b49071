package attach

import (
	"github.com/gobolt/gobolt/internal/format/llvmmap"
	"github.com/gobolt/gobolt/internal/program"
)

// AttachFuncMap gives each function the instruction count that .llvm_func_map has for it.
// That says which functions ran and how much, but nothing of their blocks or calls.
func AttachFuncMap(p *program.Program) (*Attached, error) {
	attached := &Attached{Counts: program.Counts{Heats: make([]program.Heat, len(p.Functions))}}
	for _, s := range llvmmap.FuncMaps(p.File) {
		entries, err := llvmmap.ReadFuncMap(p.File, s)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			// A linker leaves 0 for a function that it discarded.
			if e.Count == 0 || e.Address.Value == 0 {
				continue
			}
			count := min(e.Count, maxCount)
			attached.Total += float64(count)
			if frag := p.FragmentAt(e.Address.Value); frag != nil {
				attached.Matched += float64(count)
				heat := &attached.Heats[frag.Func.Index]
				*heat = program.Heat{Ran: true, Bytes: min(heat.Bytes+count, maxCount)}
			}
		}
	}
	return attached, nil
}
