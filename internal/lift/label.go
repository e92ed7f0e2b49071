package lift

import (
	"debug/elf"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
)

// Label gives the nameless fragments the names of a debug file that was found, and returns what takes them off.
// Lifting must not see them: what is installed on a machine is not to change a rewrite.
func Label(p *program.Program) (undo func()) {
	symbols := p.File.Names
	if symbols == p.File.Guides {
		return func() {}
	}
	old := map[*program.InputFragment]string{}
	for _, binding := range []elf.SymBind{elf.STB_GLOBAL, elf.STB_WEAK, elf.STB_LOCAL} {
		for i := range symbols.All {
			s := &symbols.All[i]
			if !s.IsFunc() || elf.ST_BIND(s.Info) != binding || !symbols.InCode(input.SymbolIndex(i)) || symbols.Name(s) == "" {
				continue
			}
			if frag := p.FragmentAt(s.Value); frag != nil && frag.Start == s.Value && frag.Name == addressName(frag.Start) {
				old[frag] = frag.Name
				frag.Name = symbols.Name(s)
			}
		}
	}
	return func() {
		for frag, name := range old {
			frag.Name = name
		}
	}
}
