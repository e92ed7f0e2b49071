package kernel

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

type edgeKey struct {
	table string
	site  uint64
}

// side is one of the two kernels, and what the walk has found in it.
type side struct {
	*image
	sites, pointers map[string][]entry
	edges           map[edgeKey][]entry
	orc             orcTable

	// These have an element for each address from base on.
	base    uint64
	marks   []mark
	lengths []uint8  // of the instructions that are paired
	twins   []uint32 // the low half of their address in the other kernel
}

func (s *side) mark(at uint64, m mark) {
	if at-s.base < uint64(len(s.marks)) {
		s.marks[at-s.base] |= m
	}
}

func (s *side) marked(at uint64, m mark) bool {
	return at-s.base < uint64(len(s.marks)) && s.marks[at-s.base]&m != 0
}

func (s *side) pair(i instruction, twin uint64) {
	s.lengths[i.at-s.base], s.twins[i.at-s.base] = uint8(len(i.bytes)), uint32(twin)
}

// twin returns where the instruction that starts at an address is in the other kernel, or 0.
func (s *side) twin(at uint64) uint64 {
	if at-s.base >= uint64(len(s.twins)) || s.lengths[at-s.base] == 0 {
		return 0
	}
	return uint64(int32(s.twins[at-s.base]))
}

// twinByte is twin for any byte of an instruction.
func (s *side) twinByte(at uint64) uint64 {
	const longest = 15
	for back := range uint64(longest) {
		if twin := s.twin(at - back); twin != 0 && uint64(s.lengths[at-back-s.base]) > back {
			return twin + back
		}
	}
	return 0
}

// checker compares a rewritten kernel with its original.
type checker struct {
	old, new  *side
	work      [][2]uint64
	walked    mark // given to each instruction that is paired
	movedData [][2]uint64
	report    report
}

func (c *checker) fault(table, format string, args ...any) {
	const shown = 8
	c.report.faultCounts[table]++
	if c.report.faultCounts[table] <= shown {
		c.report.faults = append(c.report.faults, table+": "+fmt.Sprintf(format, args...))
	}
}

// mustMatch fails the test on each fault of a rewritten file.
func mustMatch(t *testing.T, original, rewritten string) report {
	t.Helper()
	r := check(parseImage(t, asWideAs(t, original, rewritten)), parseImage(t, harness.ReadFile(t, rewritten)))
	t.Log(r)
	if len(r.faults) > 0 {
		t.Errorf("faults: %v\n%s", r.faultCounts, strings.Join(r.faults, "\n"))
	}
	return r
}

func check(original, rewritten *image) report {
	c := &checker{report: report{faultCounts: map[string]int{}, entries: map[string]int{}}}
	tables := formats(original)
	c.old, c.new = c.read(original, tables), c.read(rewritten, tables)
	for _, s := range original.symbols {
		if s.Size > 0 {
			c.old.mark(s.Value+s.Size, endsFunction)
		}
		if now := rewritten.symbol(s.Name); !original.isCode(s.Value) && now != original.symbol(s.Name) {
			c.movedData = append(c.movedData, [2]uint64{s.Value, now})
		}
	}
	c.report.entries["ORC"] = len(c.old.orc.starts)
	c.seed()
	for table := range c.old.pointers {
		c.comparePointers(table)
	}
	c.compareData()
	c.walk()
	c.walkUnreached()
	for table := range c.old.sites {
		c.compareSites(table)
	}
	c.compareRanges()
	c.compareKallsyms()
	c.measure()
	return c.report
}

func (c *checker) read(m *image, tables []format) *side {
	base := m.code[0].start
	size := m.code[len(m.code)-1].end - base + 1
	s := &side{
		image: m, sites: map[string][]entry{}, pointers: map[string][]entry{}, edges: map[edgeKey][]entry{},
		base: base, marks: make([]mark, size), lengths: make([]uint8, size), twins: make([]uint32, size),
	}
	var err error
	for _, f := range tables {
		group := s.sites
		if f.pointers {
			group = s.pointers
		}
		group[f.name], err = f.entries(m)
		if err != nil {
			c.fault(f.name, "%v", err)
		}
	}
	s.orc, err = readORC(m)
	if err != nil {
		c.fault("ORC", "%v", err)
	}
	s.markCode()
	return s
}

// pairs yields the old and the new address of each instruction, in the old order.
func (c *checker) pairs(yield func(a, b uint64) bool) {
	for i, length := range c.old.lengths {
		if at := c.old.base + uint64(i); length > 0 && !yield(at, c.old.twin(at)) {
			return
		}
	}
}

// walkUnreached starts walks at sites to which no edge leads, such as those of overridden weak
// functions. Where the rewrite has such a site in the same place, with the same bytes, it is taken to have stayed.
func (c *checker) walkUnreached() {
	c.walked = isDead
	for i, m := range c.old.marks {
		at := c.old.base + uint64(i)
		if m&hasEdges != 0 && c.old.twinByte(at) == 0 && c.new.marked(at, hasEdges) && c.new.twinByte(at) == 0 &&
			slices.Equal(c.old.decode(at).bytes, c.new.decode(at).bytes) {
			c.push(at, at)
			c.walk()
		}
	}
}

func (c *checker) comparePointers(table string) {
	before, after := c.old.pointers[table], c.new.pointers[table]
	c.report.entries[table] = len(before)
	if len(before) != len(after) {
		c.fault(table, "%d entries, not %d", len(after), len(before))
		return
	}
	for i, was := range before {
		if is := after[i]; was.rest != is.rest || !c.sameTarget(was.site, is.site) {
			c.fault(table, "entry %d names %s with %x, not %s with %x", i, c.new.name(is.site), is.rest, c.old.name(was.site), was.rest)
		}
	}
}

// compareData checks the plain pointers to code.
func (c *checker) compareData() {
	sorted, kallsymsBase := c.old.between("__start_mcount_loc", "__stop_mcount_loc"), c.old.symbol("kallsyms_relative_base")
	for _, s := range c.old.file.Sections {
		if s.Type != elf.SHT_PROGBITS || s.Flags&(elf.SHF_ALLOC|elf.SHF_EXECINSTR) != elf.SHF_ALLOC ||
			strings.HasPrefix(s.Name, ".orc") || s.Name == ".parainstructions" || s.Name == ".pci_fixup" {
			continue
		}
		for at := (s.Addr + 7) &^ 7; at+8 <= s.Addr+s.Size; at += 8 {
			if was := c.old.u64(at); c.old.isCode(was) && !sorted.has(at) && at != kallsymsBase {
				c.report.entries["data"]++
				if !c.sameTarget(was, c.new.u64(at)) {
					c.fault("data", "%s names %s, not %s", c.old.name(at), c.new.name(c.new.u64(at)), c.old.name(was))
				}
			}
		}
	}
}

// compareSites finds that both tables say the same of the same instructions, in any order that the kernel allows.
func (c *checker) compareSites(table string) {
	before, after := c.old.sites[table], c.new.sites[table]
	c.report.entries[table] = len(before)
	bySite := func(a, b entry) int { return cmp.Compare(a.site, b.site) }
	if (table == exceptions || table == mcounts) && slices.IsSortedFunc(before, bySite) && !slices.IsSortedFunc(after, bySite) {
		c.fault(table, "not sorted")
	}
	if table == alternatives && runs(before) != runs(after) {
		c.fault(table, "the entries of a site are not adjacent")
	}
	// Dead code has no twin, so its entries are told by their opcode alone.
	type claim struct {
		oldSite uint64
		opcode  byte
		rest    [2]uint64
	}
	claimOf := func(s *side, e entry, oldSite uint64) claim {
		if s.twinByte(e.site) != 0 {
			return claim{oldSite: oldSite, rest: e.rest}
		}
		return claim{opcode: s.decode(e.site).bytes[0], rest: e.rest}
	}
	open := map[claim]int{}
	for _, e := range before {
		open[claimOf(c.old, e, e.site)]++
		if c.old.twinByte(e.site) == 0 {
			c.report.unreached++
		}
	}
	for _, e := range after {
		if k := claimOf(c.new, e, c.new.twinByte(e.site)); open[k] > 0 {
			open[k]--
		} else {
			c.fault(table, "the original has no entry like that of %s", c.new.name(e.site))
		}
	}
	for _, e := range before {
		if k := claimOf(c.old, e, e.site); open[k] > 0 {
			open[k]--
			c.fault(table, "the entry of %s is gone; the code is at %#x", c.old.name(e.site), c.old.twinByte(e.site))
		}
	}
}

// runs counts the stretches of entries with one site.
func runs(entries []entry) int {
	return len(slices.CompactFunc(slices.Clone(entries), func(a, b entry) bool { return a.site == b.site }))
}

// compareRanges finds that no instruction entered or left a range by which the kernel classifies code.
func (c *checker) compareRanges() {
	borders := [][2]string{{"_stext", "_etext"}, {"_sinittext", "_einittext"}}
	for name := range c.old.values {
		if stem, is := strings.CutSuffix(name, "_text_start"); is && c.old.values[stem+"_text_end"] != nil {
			borders = append(borders, [2]string{name, stem + "_text_end"})
		}
	}
	var before, after []span
	for _, names := range borders {
		before, after = append(before, c.old.between(names[0], names[1])), append(after, c.new.between(names[0], names[1]))
	}
	for a, b := range c.pairs {
		for i := range borders {
			if before[i].has(a) != after[i].has(b) {
				c.fault("ranges", "%s, now at %#x, crossed a border of %s", c.old.name(a), b, borders[i])
			}
		}
	}
}
