package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
)

// Report is the outcome of a comparison.
type Report struct {
	// Checked and Unchecked are by name.
	Checked, Unchecked []Count
	// Differences are the first of DifferenceCount, by address.
	Differences     []Difference
	DifferenceCount int
}

// Count is a number of things.
type Count struct {
	What   string
	Number int
}

// Difference is a place where the output does not do what the input does.
type Difference struct {
	At    addr.In
	Place string // function and offset
	What  string
}

func (d Difference) String() string { return d.Place + ": " + d.What }

const maxDifferences = 20

// Err returns the first difference as an error, or nil if there is none.
func (r *Report) Err() error {
	if r.DifferenceCount == 0 {
		return nil
	}
	return fmt.Errorf("%s (differences in all: %d)", r.Differences[0], r.DifferenceCount)
}

// differ records a difference at an input address. Like checked and unchecked, it is safe for concurrent use.
func (p *pair) differ(at addr.In, format string, args ...any) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	r := &p.report
	r.DifferenceCount++
	if len(r.Differences) == maxDifferences && at > r.Differences[maxDifferences-1].At {
		return
	}
	d := Difference{At: at, What: fmt.Sprintf(format, args...)}
	i, _ := slices.BinarySearchFunc(r.Differences, d, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.What, b.What))
	})
	r.Differences = slices.Insert(r.Differences, i, d)
	r.Differences = r.Differences[:min(len(r.Differences), maxDifferences)]
}

// checked counts things that were compared; what is a plural, such as "symbols".
func (p *pair) checked(what string, n int) { p.count(&p.report.Checked, what, n) }

// unchecked counts things that could not be compared.
func (p *pair) unchecked(what string, n int) { p.count(&p.report.Unchecked, what, n) }

func (p *pair) count(list *[]Count, what string, n int) {
	if n == 0 {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	i, found := slices.BinarySearchFunc(*list, what, func(c Count, what string) int { return cmp.Compare(c.What, what) })
	if !found {
		*list = slices.Insert(*list, i, Count{What: what})
	}
	(*list)[i].Number += n
}

func (p *pair) nameDifferences() {
	for i := range p.report.Differences {
		d := &p.report.Differences[i]
		d.Place, d.What = printable(p.describe(d.At)), printable(d.What)
	}
}

// describe names an input address by its symbol, or else by its moved function or its section.
func (p *pair) describe(a addr.In) string {
	for _, symbols := range []*input.SymbolTable{&p.old.Symbols, &p.old.Dynsyms} {
		for i := range symbols.All {
			if s := &symbols.All[i]; s.IsDefined() && !s.IsThreadLocal() && s.Value <= a && uint64(a-s.Value) < s.Size {
				return fmt.Sprintf("%s+%#x (%s)", symbols.Name(s), uint64(a-s.Value), a)
			}
		}
	}
	if s, moved := p.m.SpanAt(a); moved {
		if f := p.m.FragmentAt(s.Out); f != nil && f.Owner <= a {
			return fmt.Sprintf("function %s+%#x (%s)", f.Owner, uint64(a-f.Owner), a)
		}
	}
	if s := p.old.SectionAt(a); s != nil {
		return fmt.Sprintf("%s+%#x (%s)", s.Name, uint64(a-s.Start), a)
	}
	return a.String()
}

// printable copies text, which may lie in a file's mapping, and escapes what a terminal would act on.
func printable(text string) string {
	quoted := strconv.Quote(text)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}
