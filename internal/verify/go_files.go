package verify

import (
	"errors"
	"fmt"
	"math"
	"sort"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/format/pclntab"
)

// A Go program has no relocations to show what names its code, but its runtime has tables that describe all of it.
// The checks in the go_ files read the output's tables as the runtime does, and want the answers that the input's give.
// They search the index, the types and the FIPS module in their own way, so that they share no mistake with the rewrite.

const goWord = 8

// goPair is the tables of both files.
type goPair struct {
	was, now goFile
	// retired is the input's table, which the output has no use for.
	retired addr.Range
	// records has the place of the output's record for each entry of the input's index.
	records []uint32
	// words are those of the module and its header, which name the code and the table as a whole.
	words map[addr.In]bool
}

// openGo sets pair.golang if the files are Go programs.
func openGo(p *pair) error {
	if !gobinary.Is(p.old) {
		return nil
	}
	was, err := gobinary.Open(p.old)
	if err != nil {
		return fmt.Errorf("cannot be compared with its original: %w", err)
	}
	now, err := gobinary.Open(p.new)
	if err != nil {
		return err
	}
	if now.Module != was.Module || now.Build != was.Build || now.Quantum != was.Quantum {
		return errors.New("describes another Go program than its original")
	}
	p.golang = &goPair{was: goFile{was}, now: goFile{now}, words: map[addr.In]bool{}}
	p.golang.retired = p.golang.was.extent()
	return nil
}

// checkGo checks all that Go's runtime and tools know of the code.
func checkGo(p *pair) error {
	if p.golang == nil {
		return nil
	}
	p.checkGoModule()
	p.checkGoHints()
	p.checkGoToolView()
	if err := p.checkGoRecords(); err != nil {
		return err
	}
	if err := p.checkGoValues(); err != nil {
		return err
	}
	p.checkGoMethods()
	p.checkFIPSSum()
	p.checkGoWords()
	return nil
}

// goFile is the tables of one file.
type goFile struct{ *gobinary.Binary }

// extent returns where the table lies, with all that shares a section of its own with it.
func (g goFile) extent() addr.Range {
	records := g.Get(gobinary.PartField(pclntab.Records))
	if s := g.SectionAt(records); strings.HasSuffix(s.Name, ".gopclntab") {
		return s.Range
	}
	return addr.Range{Start: g.Get(gobinary.PartField(pclntab.Names)), End: records + addr.In(len(g.Parts[pclntab.Records]))}
}

// goEntry is an entry of the index.
type goEntry struct {
	// Range reaches to the next entry.
	addr.Range
	index  int
	record pclntab.Record
	// recordAt tells the function from all others, and entry is its address.
	recordAt uint32
	entry    addr.In
}

func (g goFile) entryAt(i int) goEntry {
	record := g.Record(i)
	return goEntry{addr.Range{Start: g.Address(g.Start(i)), End: g.Address(g.Start(i + 1))}, i, record, g.RecordOffset(i), g.Address(record.Entry())}
}

// find returns the entry that the runtime's search ends on, provided that checkGoHints finds no fault.
func (g goFile) find(a addr.In) (e goEntry, found bool) {
	if a < g.Address(g.Start(0)) || a >= g.Address(g.Start(g.Len())) {
		return e, false
	}
	return g.entryAt(sort.Search(g.Len(), func(i int) bool { return g.Address(g.Start(i+1)) > a })), true
}

// hasCode reports whether an address lies in a Go function, or in the padding behind one.
func (g goFile) hasCode(a addr.In) bool {
	e, found := g.find(a)
	return found && e.record.IsGo()
}

// isEntry reports whether a function with a record starts at an address.
func (g goFile) isEntry(a addr.In) bool {
	e, found := g.find(a)
	return found && e.entry == a && g.NameOf(e.record) != gobinary.GapName
}

// areOneFunction reports whether the runtime finds the same record for two addresses.
func (g goFile) areOneFunction(a, b addr.In) bool {
	first, foundFirst := g.find(a)
	second, foundSecond := g.find(b)
	return foundFirst && foundSecond && first.recordAt == second.recordAt
}

// goFunction is an entry with its tables of values. Loading another reuses its buffers.
type goFunction struct {
	goEntry
	tables []pclntab.Runs
	slots  pclntab.Slot
}

// load makes f the function at an address, and reports whether there is one.
func (f *goFunction) load(g goFile, a addr.In) bool {
	if f.Contains(a) {
		return true
	}
	e, found := g.find(a)
	if !found {
		return false
	}
	isLoaded := f.slots > 0 && f.recordAt == e.recordAt
	f.goEntry, f.slots = e, e.record.Slots()
	for slot := pclntab.Slot(0); slot < f.slots && !isLoaded; slot++ {
		if int(slot) == len(f.tables) {
			f.tables = append(f.tables, nil)
		}
		f.tables[slot] = g.AppendRuns(f.tables[slot][:0], e.record.ValuesOffset(slot))
	}
	return true
}

// codeEnd is where the function's last instruction ends.
func (f *goFunction) codeEnd() addr.In { return f.entry + addr.In(f.tables[pclntab.FrameSize].End()) }

// goRun is code that has one value.
type goRun struct {
	addr.Range
	value int32
}

// runAt returns the run that holds an address. Where a table has none, the runtime gives up.
func (f *goFunction) runAt(slot pclntab.Slot, a addr.In) (run goRun, found bool) {
	if f.record.ValuesOffset(slot) == 0 {
		return goRun{addr.Range{End: math.MaxUint64}, -1}, true
	}
	runs := f.tables[slot]
	i := sort.Search(len(runs), func(i int) bool { return f.entry+addr.In(runs[i].End) > a })
	if i == len(runs) || a < f.entry {
		return run, false
	}
	return goRun{addr.Range{Start: f.entry + addr.In(runs[:i].End()), End: f.entry + addr.In(runs[i].End)}, runs[i].Value}, true
}

func slotName(slot pclntab.Slot) string {
	if names := [...]string{"frame size", "file", "line", "unsafe point", "stack map", "inline index"}; int(slot) < len(names) {
		return names[slot]
	}
	return fmt.Sprint("pcdata ", int(slot-pclntab.UnsafePoint))
}
