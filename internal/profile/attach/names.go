package attach

import (
	"cmp"
	"debug/elf"
	"slices"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/program"
)

// Profiles name a global symbol by its name, a PLT entry as NAME@PLT, and a
// local symbol as NAME/N or NAME/FILE/N, where N counts from 1, by address,
// the locals of that name, or of that name and source file.

// namesake is one of the symbols with a given name.
type namesake struct {
	at    addr.In
	file  string
	local bool
}

// namesakes returns the symbols in code whose name wanted accepts, by name and then by address.
func namesakes(f *input.File, wanted func(name string) bool) map[string][]namesake {
	found := map[string][]namesake{}
	file := ""
	for i := range f.Names.All {
		s := &f.Names.All[i]
		if s.Type() == elf.STT_FILE {
			file = f.Names.Name(s)
		}
		if !f.Names.InCode(input.SymbolIndex(i)) {
			continue
		}
		if name := f.Names.Name(s); wanted(name) {
			found[name] = append(found[name], namesake{s.Value, file, s.IsLocal()})
		}
	}
	for _, symbols := range found {
		slices.SortStableFunc(symbols, func(a, b namesake) int { return cmp.Compare(a.at, b.at) })
	}
	return found
}

const stubSuffix = "@PLT"

// IsStub tells the name of a PLT entry.
func IsStub(name string) bool { return strings.HasSuffix(name, stubSuffix) }

// Addresses returns the address of each name, or 0. That of a PLT entry is
// the file's own function of that name, to which the entry most likely leads.
func Addresses(p *program.Program, names []string) []addr.In {
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		base, _, _ := strings.Cut(strings.TrimSuffix(name, stubSuffix), "/")
		wanted[base] = true
	}
	symbols := namesakes(p.File, func(name string) bool { return wanted[name] })
	addresses := make([]addr.In, len(names))
	for i, name := range names {
		base, qualifier, _ := strings.Cut(strings.TrimSuffix(name, stubSuffix), "/")
		if addresses[i] = pick(symbols[base], qualifier); addresses[i] == 0 {
			addresses[i] = namelessAddress(p, base)
		}
	}
	return addresses
}

// pick returns the symbol that "", "N" or "FILE/N" selects.
func pick(symbols []namesake, qualifier string) addr.In {
	cut := strings.LastIndexByte(qualifier, '/')
	n, _ := strconv.Atoi(qualifier[cut+1:])
	for _, s := range symbols {
		if qualifier == "" && !s.local {
			return s.at
		}
		if s.local && (cut < 0 || s.file == qualifier[:cut]) {
			if n--; n == 0 {
				return s.at
			}
		}
	}
	// Linkers differ on whether a hidden symbol becomes local.
	if len(symbols) == 1 && (qualifier == "" || qualifier == "1") {
		return symbols[0].at
	}
	return 0
}

// namelessAddress reads the names that we and llvm-bolt give to functions without a symbol.
func namelessAddress(p *program.Program, name string) addr.In {
	for _, prefix := range []string{"sub_", "__BOLT_FDE_FUNCat"} {
		digits, has := strings.CutPrefix(name, prefix)
		if a, err := strconv.ParseUint(digits, 16, 64); has && err == nil {
			if part := p.PartAt(addr.In(a)); part != nil && part.Start == addr.In(a) {
				return part.Start
			}
		}
	}
	return 0
}

// Aliases returns, for each part, every name that a profile may call it by.
func Aliases(p *program.Program) map[*program.Part][]string {
	aliases := map[*program.Part][]string{}
	for name, symbols := range namesakes(p.File, func(name string) bool { return name != "" }) {
		locals, inFile := 0, map[string]int{}
		for _, s := range symbols {
			forms := []string{name}
			if s.local {
				locals++
				inFile[s.file]++
				forms = append(forms, name+"/"+strconv.Itoa(locals), name+"/"+s.file+"/"+strconv.Itoa(inFile[s.file]))
			}
			if part := p.PartAt(s.at); part != nil && s.at < part.End {
				aliases[part] = append(aliases[part], forms...)
			}
		}
	}
	for _, part := range p.Parts {
		if aliases[part] == nil {
			aliases[part] = []string{part.Name}
		}
	}
	return aliases
}

// Names returns the name by which a profile calls each part, in the order of the parts.
func Names(p *program.Program) []string {
	symbols := namesakes(p.File, func(name string) bool { return name != "" })
	names := make([]string, len(p.Parts))
	locals := map[string]int{} // those of each name that have been passed
	for i, part := range p.Parts {
		names[i] = part.Name
		rest := symbols[part.Name]
		for ; len(rest) > 0 && rest[0].at <= part.Start; rest = rest[1:] {
			if rest[0].local {
				locals[part.Name]++
			}
			if rest[0].at == part.Start && rest[0].local {
				names[i] += "/" + strconv.Itoa(locals[part.Name])
				rest = rest[1:]
				break
			}
		}
		symbols[part.Name] = rest
	}
	return names
}
