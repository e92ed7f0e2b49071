package attach

import (
	"cmp"
	"debug/elf"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/symname"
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
func namesakes(table *input.SymbolTable, wanted func(name string) bool) map[string][]namesake {
	found := map[string][]namesake{}
	file := ""
	for i := range table.All {
		s := &table.All[i]
		if s.Type() == elf.STT_FILE {
			file = table.Name(s)
		}
		if !table.InCode(input.SymbolIndex(i)) {
			continue
		}
		if name := table.Name(s); wanted(name) {
			found[name] = append(found[name], namesake{s.Value, file, s.IsLocal()})
		}
	}
	for _, symbols := range found {
		slices.SortStableFunc(symbols, func(a, b namesake) int { return cmp.Compare(a.at, b.at) })
	}
	return found
}

const pltSuffix = "@PLT"

// IsPLTEntry tells the name of a PLT entry.
func IsPLTEntry(name string) bool { return strings.HasSuffix(name, pltSuffix) }

// Addresses returns the address of each name, or 0. That of a PLT entry is
// the file's own function of that name, to which the entry most likely leads.
func Addresses(p *program.Program, names []string) []addr.In {
	if len(names) == 0 {
		return nil
	}
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		for _, r := range readingsOf(name) {
			wanted[r.base] = true
		}
	}
	symbols := namesakes(p.File.Names, func(name string) bool { return wanted[name] })
	// A full table spells an exported name with its version.
	exported := namesakes(&p.File.Dynsyms, func(name string) bool { return wanted[name] && symbols[name] == nil })
	maps.Copy(symbols, exported)
	addresses := make([]addr.In, len(names))
	for i, name := range names {
		for _, r := range readingsOf(name) {
			if addresses[i] == 0 {
				addresses[i] = cmp.Or(pick(symbols[r.base], r.qualifier), namelessAddress(p, r.base))
			}
		}
	}
	return addresses
}

// reading is a name cut into that of a symbol, and the "N" or "FILE/N" of a local one.
type reading struct{ base, qualifier string }

// readingsOf returns the ways to cut a name, since both a file's name and that of a Go function may hold slashes.
func readingsOf(name string) []reading {
	name = strings.TrimSuffix(name, pltSuffix)
	base, isLocal := symname.CutNumber(name)
	if !isLocal {
		return []reading{{name, ""}}
	}
	first, rest, _ := strings.Cut(name, "/")
	return slices.Compact([]reading{{base, name[len(base)+1:]}, {first, rest}})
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
			n--
			if n == 0 {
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

// AddressName is the name that a function answers to whether or not it has a symbol.
func AddressName(entry addr.In) string { return "sub_" + strconv.FormatUint(uint64(entry), 16) }

// namelessAddress reads the names that we and llvm-bolt give to functions without a symbol.
func namelessAddress(p *program.Program, name string) addr.In {
	for _, prefix := range []string{"sub_", "__BOLT_FDE_FUNCat"} {
		digits, has := strings.CutPrefix(name, prefix)
		if a, err := strconv.ParseUint(digits, 16, 64); has && err == nil {
			if frag := p.FragmentAt(addr.In(a)); frag != nil && frag.Start == addr.In(a) {
				return frag.Start
			}
		}
	}
	return 0
}

// Aliases returns, for each fragment, every name that a profile may call it by.
func Aliases(p *program.Program) map[*program.InputFragment][]string {
	aliases := map[*program.InputFragment][]string{}
	for name, symbols := range namesakes(p.File.Names, func(name string) bool { return name != "" }) {
		locals, inFile := 0, map[string]int{}
		for _, s := range symbols {
			forms := []string{name}
			if s.local {
				locals++
				inFile[s.file]++
				forms = append(forms, name+"/"+strconv.Itoa(locals), name+"/"+s.file+"/"+strconv.Itoa(inFile[s.file]))
			}
			if frag := p.FragmentAt(s.at); frag != nil && s.at < frag.End {
				aliases[frag] = append(aliases[frag], forms...)
			}
		}
	}
	for _, frag := range p.Fragments {
		if !slices.Contains(aliases[frag], frag.Name) {
			aliases[frag] = append(aliases[frag], frag.Name)
		}
	}
	return aliases
}

// Names returns the name by which a profile calls each fragment, in the order of the fragments.
func Names(p *program.Program) []string {
	symbols := p.File.Names
	var locals []*input.Symbol
	for i := range symbols.All {
		if s := &symbols.All[i]; s.IsLocal() && symbols.InCode(input.SymbolIndex(i)) {
			locals = append(locals, s)
		}
	}
	slices.SortFunc(locals, func(a, b *input.Symbol) int { return cmp.Compare(a.Value, b.Value) })

	names := make([]string, len(p.Fragments))
	passed := make(map[string]int, len(locals)) // the local symbols of each name that lie before the fragment
	for i, frag := range p.Fragments {
		for ; len(locals) > 0 && locals[0].Value < frag.Start; locals = locals[1:] {
			passed[symbols.Name(locals[0])]++
		}
		names[i] = frag.Name
		for j := 0; j < len(locals) && locals[j].Value == frag.Start; j++ {
			if symbols.Name(locals[j]) == frag.Name {
				names[i] += "/" + strconv.Itoa(passed[frag.Name]+1)
				break
			}
		}
	}
	return names
}
