package kernel

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// Without the bss extension, the arrays keep their sizes. A fragment that is split off
// takes over the entry of one of its function's old cold parts, name and all.
// Failing that, it gets a new name, and the symbol of some padding goes.
// Further padding symbols become spare entries, with a very short name, until
// the names fit. Spare entries are the last aliases of the end of the text,
// where no look-up by address finds them.

// kallsymsSlots says which entries can be reused, and at what cost.
type kallsymsSlots struct {
	// cold has the entries that go when a function is laid out anew.
	cold map[*program.Function][]int32
	// least is the least cost of a new name. It makes the room in bytes bound the count too.
	least int
	spare ksym
}

func (t *kallsyms) isPadding(i int) bool {
	return strings.HasPrefix(t.symbols[i].name, "__pfx_") && t.symbols[i].storedSize() >= t.slots.spare.storedSize()
}

func (t *kallsyms) survey(p *program.Program) {
	t.slots = kallsymsSlots{cold: map[*program.Function][]int32{}, spare: t.packer.symbol("_", "")}
	for i := range t.symbols {
		if s := &p.File.Symbols.All[t.symbols[i].symtabIndex]; s.IsFunc() && s.IsLocal() {
			if frag := p.FragmentAt(s.Value); frag != nil && frag.Start == s.Value && !frag.IsPrefix && frag != frag.Func.Fragments[0] {
				t.slots.cold[frag.Func] = append(t.slots.cold[frag.Func], int32(i))
			}
		}
	}
}

// Limit implements table.Limited. The unit is a byte of kallsyms_names.
func (t *kallsyms) Limit(p *program.Program) table.Limit {
	limit := table.Limit{What: "room in kallsyms to name their cold parts", Cure: "keep the relocations, so that kallsyms can grow, or do not split functions"}
	if len(t.symbols) == 0 || t.kernel.hasBSSExtension() {
		limit.Room = math.MaxInt
		return limit
	}
	t.survey(p)
	count := 0
	for i := range t.symbols {
		if t.isPadding(i) {
			limit.Room += t.symbols[i].storedSize() - t.slots.spare.storedSize()
			count++
		}
	}
	t.slots.least = limit.Room/(count+1) + 1
	return limit
}

// Cost implements table.Limited.
func (t *kallsyms) Cost(p *program.Program, f *program.Function, fragments []*addrmap.Fragment) (cost int) {
	if len(t.symbols) == 0 || t.kernel.hasBSSExtension() {
		return 0
	}
	for _, fragment := range fragments {
		if suffix := table.FragmentSuffix(fragment); suffix != "" && t.inherited(f, fragment) < 0 {
			s := t.packer.symbol(f.Name(), suffix)
			cost += max(s.storedSize()-t.slots.spare.storedSize(), t.slots.least)
		}
	}
	return cost
}

// inherited returns the entry that a fragment takes over, or -1.
func (t *kallsyms) inherited(f *program.Function, fragment *addrmap.Fragment) int32 {
	if cold := t.slots.cold[f]; !fragment.EntryThunk && !fragment.Whole && fragment.Index <= len(cold) {
		return cold[fragment.Index-1]
	}
	return -1
}

// rebuild returns the output's entries.
func (t *kallsyms) rebuild(out *table.Output) ([]ksym, error) {
	t.survey(out.Program)
	fixed := !t.kernel.hasBSSExtension()
	symbols := append(make([]ksym, 0, len(t.symbols)+len(out.Map.Fragments)), t.symbols...)
	for i := range symbols {
		if s := &symbols[i]; s.symtabIndex != 0 && out.File.Symbols.InCode(s.symtabIndex) && s.at != out.File.Symbols.Home(s.symtabIndex).End {
			s.at = addr.In(out.Map.Entry(s.at))
		}
	}
	gone := make([]bool, len(symbols), cap(symbols))
	for f, cold := range t.slots.cold {
		for _, i := range cold {
			gone[i] = out.Moves.Reshapes(f)
		}
	}
	split := map[string]bool{}
	for i := range out.Map.Fragments {
		fragment := &out.Map.Fragments[i]
		suffix := table.FragmentSuffix(fragment)
		if suffix == "" {
			continue
		}
		owner := out.Program.FragmentAt(fragment.Owner)
		if n := t.inherited(owner.Func, fragment); fixed && n >= 0 {
			symbols[n].at = addr.In(fragment.Start)
			gone[n] = false
			continue
		}
		s := t.packer.symbol(owner.Name, suffix)
		s.at = addr.In(fragment.Start)
		split[owner.Name] = true
		symbols = append(symbols, s)
		gone = append(gone, false)
	}
	spares := 0
	if fixed {
		var err error
		spares, err = t.makeRoom(symbols, gone, split)
		if err != nil {
			return nil, err
		}
	}
	kept := symbols[:0]
	for i, s := range symbols {
		if !gone[i] {
			kept = append(kept, s)
		}
	}
	return t.addSpares(kept, spares), nil
}

// makeRoom marks padding symbols as gone until the rest fit, and returns the number of spare entries that make up the count.
func (t *kallsyms) makeRoom(symbols []ksym, gone []bool, split map[string]bool) (spares int, err error) {
	spares, free := len(t.symbols), int(t.places["names"].Size())
	for i := range symbols {
		if !gone[i] {
			spares--
			free -= symbols[i].storedSize()
		}
	}
	fits := func() bool { return spares >= 0 && free >= spares*t.slots.spare.storedSize() }
	for _, ofSplit := range []bool{true, false} {
		for i := len(t.symbols) - 1; i >= 0 && !fits(); i-- {
			if !gone[i] && t.isPadding(i) && split[strings.TrimPrefix(symbols[i].name, "__pfx_")] == ofSplit {
				gone[i] = true
				spares++
				free += symbols[i].storedSize()
			}
		}
	}
	if !fits() {
		return 0, errors.New("kallsyms has no room for the names of the cold parts; keep the relocations, or do not split functions")
	}
	return spares, nil
}

// sortKallsyms orders the symbols by address. Aliases keep
// their order, which is the kernel's preference. Those that only now share an
// address are ranked as the build would.
func sortKallsyms(symbols []ksym) []ksym {
	order := indexes(len(symbols))
	slices.SortFunc(order, func(i, j int32) int {
		a, b := &symbols[i], &symbols[j]
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return cmp.Or(cmp.Compare(aliasRank(a), aliasRank(b)), cmp.Compare(i, j))
	})
	sorted := make([]ksym, len(order))
	for n, i := range order {
		sorted[n] = symbols[i]
	}
	return sorted
}

// aliasRank puts weak names last, before them the linker's borders, and before those the names with more leading underscores.
func aliasRank(s *ksym) int {
	const border, weak, spare = 1 << 16, 1 << 17, 1 << 18
	rank := len(s.name) - len(strings.TrimLeft(s.name, "_"))
	if rank == len(s.name) {
		return spare
	}
	if s.letter == 'w' || s.letter == 'W' {
		rank += weak
	}
	if rest, is := strings.CutPrefix(s.name, "__"); is && len(s.name) >= 8 {
		head, _, cut := strings.Cut(rest, "_")
		if cut && (head == "start" || head == "stop" || head == "end") || strings.HasSuffix(s.name, "_start") || strings.HasSuffix(s.name, "_end") {
			rank += border
		}
	}
	return rank
}

func (t *kallsyms) addSpares(symbols []ksym, count int) []ksym {
	spare := t.slots.spare
	spare.at = t.symbols[len(t.symbols)-1].at
	if end := slices.IndexFunc(symbols, func(s ksym) bool { return s.name == "_etext" }); end >= 0 {
		spare.at = symbols[end].at
	}
	return append(symbols, slices.Repeat([]ksym{spare}, count)...)
}
