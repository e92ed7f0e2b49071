package stock

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
)

// The end of one table is often the start of the next. Where a rewrite moves only one
// of them, each reference is told by what the code does with it: an end has its own start
// subtracted from it or is compared, a start is indexed or subtracted, and a
// function that uses an end also names the start. A reference without such
// evidence is an error, and so is a kernel in which a known reference is not found.

const (
	startORCPlaces, stopORCPlaces = "__start_orc_unwind_ip", "__stop_orc_unwind_ip"
	startORCRules, stopORCRules   = "__start_orc_unwind", "__stop_orc_unwind"
	startLookup, stopLookup       = "orc_lookup", "orc_lookup_end"
	startBugs, stopBugs           = "__start___bug_table", "__stop___bug_table"
	startBSS, stopBSS             = "__bss_start", "__bss_stop"
	startBrk, stopBrk             = "__brk_base", "__brk_limit"
	stopReserve                   = "__end_of_kernel_reserve"
	firstArray                    = "kallsyms_offsets"
)

// movableBorders are the symbols that a rewrite may part from others of the same address.
var movableBorders = []string{"_etext", firstArray, startORCPlaces, stopORCPlaces, startORCRules, stopORCRules, startLookup, stopLookup,
	stopBSS, stopReserve, startBrk, stopBrk, "_end"}

// spans pairs each end with the start that the kernel subtracts from it.
var spans = []struct{ start, end string }{{startORCPlaces, stopORCPlaces}, {startORCRules, stopORCRules}, {startLookup, stopLookup},
	{startBugs, stopBugs}, {startBSS, stopBSS}, {"_text", stopReserve}, {startBrk, stopBrk}}

// borders decides what the references to the addresses of movableBorders mean.
type borders struct {
	*image
	addresses []addr.In
	uses      map[*symbol]map[addr.In]use // by function, then by field
	found     map[string]int              // how many fields mean each symbol
}

func newBorders(m *image) *borders {
	b := &borders{image: m, uses: map[*symbol]map[addr.In]use{}, found: map[string]int{}}
	for _, name := range movableBorders {
		if s := m.byName[name]; s != nil {
			b.addresses = append(b.addresses, s.at)
		}
	}
	return b
}

func (b *borders) isContested(a addr.In) bool { return slices.Contains(b.addresses, a) }

// decide returns a field's symbol, or nil if it means none of the borders.
func (b *borders) decide(f *field) (*symbol, error) {
	name, err := b.meaningOf(f)
	b.found[name]++
	return b.byName[name], err
}

func (b *borders) meaningOf(f *field) (string, error) {
	is := func(name string) bool { return b.address(name) == f.target }
	u := b.useOf(f)
	for _, span := range spans {
		if is(span.end) && u.less != 0 && u.less == b.address(span.start) {
			return span.end, nil
		}
	}
	switch {
	case is("_etext"):
		return b.atTextEnd(f), nil
	case is(firstArray):
		return b.atFirstArray(f), nil
	case is(startORCPlaces):
		return b.atORCStart(f)
	case is(startORCRules) && is(stopORCPlaces) && u.isCompared:
		return "", undecided(b.image, f, stopORCPlaces+" or "+startORCRules)
	case is(startORCRules):
		return startORCRules, nil
	case is(stopORCPlaces):
		return stopORCPlaces, nil
	case is(stopORCRules) && (!is(startLookup) || u.isCompared && !u.isBase):
		return stopORCRules, nil
	case is(stopORCRules) && (!u.isBase || u.isCompared):
		return "", undecided(b.image, f, stopORCRules+" or "+startLookup)
	case is(startLookup):
		return startLookup, nil
	case is(stopBSS) && is(startBrk):
		return b.atBSSEnd(f)
	case is("_end") && is("__init_scratch_begin"):
		return "", undecided(b.image, f, "_end or __init_scratch_begin")
	}
	// Those that are left move together, if they share an address.
	for _, name := range []string{stopBSS, startBrk, stopReserve, "_end", stopBrk} {
		if is(name) {
			return name, nil
		}
	}
	return "", nil
}

// atTextEnd tells _etext from the end of the last range in the text, and from the start of the read-only data.
// Some functions use both _etext and __start_rodata, so if the two share an address they must go on sharing one.
func (b *borders) atTextEnd(f *field) string {
	if b.userNames(f, "_stext") || b.userNames(f, "_text") {
		return "_etext"
	}
	for _, s := range b.symbolsBefore(f.target) {
		if stem, is := strings.CutSuffix(s.name, "_end"); is && b.userNames(f, stem+"_start") {
			return s.name
		}
	}
	if b.address("__start_rodata") == f.target && b.userNames(f, "__end_rodata") {
		return "__start_rodata"
	}
	return "_etext"
}

// atFirstArray tells the offsets, which are useless without their base, from the end of whatever array lies before them.
func (b *borders) atFirstArray(f *field) string {
	if f.target > b.address("kallsyms_token_index") || b.userNames(f, "kallsyms_relative_base") {
		return firstArray
	}
	f.section = b.byName[firstArray].home
	return ""
}

func (b *borders) atORCStart(f *field) (string, error) {
	walksBugs, unwinds := b.userNames(f, startBugs), b.userNames(f, startORCRules) || b.userIs(f, "cur_orc_ip_table")
	switch {
	case b.address(stopBugs) != f.target || unwinds && !walksBugs:
		return startORCPlaces, nil
	case walksBugs && !unwinds:
		return stopBugs, nil
	}
	return "", undecided(b.image, f, stopBugs+" or "+startORCPlaces)
}

// atBSSEnd is for a field from which no start is subtracted.
func (b *borders) atBSSEnd(f *field) (string, error) {
	measuresBrk, measuresBSS := b.userSubtracts(f, stopBrk, startBrk), b.userSubtracts(f, stopBSS, startBSS)
	switch {
	case b.userIs(f, "_brk_start") || b.userIs(f, "_brk_end"):
		return startBrk, nil
	case measuresBrk && (measuresBSS || !b.userNames(f, startBSS)) && !b.useOf(f).isCompared:
		return startBrk, nil
	case measuresBrk:
	case b.userNames(f, startBSS) || b.userNames(f, "__start_bss_decrypted") || b.userNames(f, "__start_bss_decrypted_unused"):
		return stopBSS, nil // or __end_bss_decrypted, which stays with it
	}
	return "", undecided(b.image, f, stopBSS+" or "+startBrk)
}

// checkComplete makes sure that the references which every kernel has did not go to a neighbour.
func (b *borders) checkComplete() error {
	for _, want := range []struct {
		name  string
		least int
	}{{stopORCPlaces, 2}, {stopORCRules, 2}, {stopLookup, 1}, {stopReserve, 1}, {startBrk, 3}, {firstArray, 1}} {
		if b.byName[want.name] != nil && b.found[want.name] < want.least {
			return fmt.Errorf("the kernel's references to %s cannot be told from those to its neighbour; use a vmlinux that has kept its relocations", want.name)
		}
	}
	return nil
}

// userIs reports whether a field lies in the function or variable of a name.
func (b *borders) userIs(f *field, name string) bool {
	user := b.ownerOf(f.at)
	return user != nil && user.name == name
}

// userNames reports whether the function that holds a field, or its cold part, has the address of a symbol too.
func (b *borders) userNames(f *field, name string) bool {
	user, wanted := b.ownerOf(f.at), b.byName[name]
	if user == nil || wanted == nil || user.kind != elf.STT_FUNC {
		return false
	}
	stem := stemOf(user.name)
	for _, part := range []*symbol{user, b.byName[stem], b.byName[stem+".cold"]} {
		if part != nil && slices.ContainsFunc(b.fieldsIn(part.extent()), func(other field) bool { return other.target == wanted.at }) {
			return true
		}
	}
	return false
}

// userSubtracts reports whether the function that holds a field computes end - start.
func (b *borders) userSubtracts(f *field, end, start string) bool {
	user := b.ownerOf(f.at)
	return user != nil && slices.ContainsFunc(b.fieldsIn(user.extent()), func(other field) bool {
		return other.target == b.address(end) && b.useOf(&other).less == b.address(start)
	})
}

func (b *borders) useOf(f *field) use {
	user := b.ownerOf(f.at)
	if user == nil || user.kind != elf.STT_FUNC {
		return use{}
	}
	if b.uses[user] == nil {
		b.uses[user] = usesIn(b.file.BytesAt(user.at, int(user.size)), user.at, b.fieldsIn(user.extent()))
	}
	return b.uses[user][f.at]
}

func (s *symbol) extent() addr.Range { return addr.Range{Start: s.at, End: s.at + addr.In(s.size)} }
