package report

import (
	"cmp"
	_ "embed"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/internal/tool/coverage"
)

var (
	//go:embed coverage.html
	coverageMarkup string
	//go:embed coverage.js
	coverageScript template.JS
)

// coveragePage is all that the page of coverage shows.
type coveragePage struct {
	Title  string
	Totals []total
	Units  []*unit
}

type total struct {
	Name string
	coverage.Tally
}

// Share is rounded down, as in the command's table.
func (t total) Share() float64 { return float64(1000*t.Covered/max(1, t.Known())) / 1000 }

// unit is a row of the page's table: a source file, or a function that has none.
type unit struct {
	Name string `json:"name"`
	// Binary is set for a function, whose Lines are then its blocks.
	Binary    string         `json:"binary,omitempty"`
	Functions coverage.Tally `json:"functions"`
	Lines     coverage.Tally `json:"lines"`
	Branches  coverage.Tally `json:"branches"`
	Notes     []string       `json:"notes,omitempty"`
	// Listing is gzipped JSON, which the script unpacks when it is asked for.
	Listing []byte `json:"listing,omitempty"`

	source *coverage.Source // or nil
	code   []function
}

// function is one with the file that it is in.
type function struct {
	*coverage.Function
	binary *coverage.Binary
}

func (f function) label() string { return display.Printable(cmp.Or(demangled(f.Name), f.Name)) }

// WriteCoverage writes a page with the sources of the binaries, and with their functions that have no source.
// It shows a source's text if that can be read, and otherwise disassembly.
func WriteCoverage(w io.Writer, binaries []*coverage.Binary) error {
	units := unitsOf(binaries)
	page := &coveragePage{Units: units, Totals: totalsOf(units)}
	var names []string
	for _, b := range binaries {
		names = append(names, filepath.Base(b.Path))
	}
	page.Title = strings.Join(names, ", ")

	// If there is too much code to list, that which ran comes first.
	byCoverage := slices.Clone(units)
	slices.SortStableFunc(byCoverage, func(a, b *unit) int { return min(1, b.Lines.Covered) - min(1, a.Lines.Covered) })
	lister := newLister()
	for _, u := range byCoverage {
		if err := lister.list(u); err != nil {
			return err
		}
	}
	return render(w, coverageMarkup, coverageScript, page)
}

func unitsOf(binaries []*coverage.Binary) (units []*unit) {
	byPath := map[string]*unit{}
	for _, s := range coverage.Sources(binaries) {
		u := &unit{Name: display.Printable(s.Path), source: s}
		u.Functions, u.Lines, u.Branches = s.Tallies()
		byPath[s.Path] = u
		units = append(units, u)
	}
	for _, b := range binaries {
		for i := range b.Functions {
			f := function{&b.Functions[i], b}
			start := b.Start(f.Function)
			u := byPath[start.File]
			if start.Line == 0 {
				u = functionUnit(f)
				units = append(units, u)
			}
			if u == nil {
				continue
			}
			u.code = append(u.code, f)
			if !f.BlocksKnown {
				u.Notes = append(u.Notes, f.label()+" could not be counted: "+display.Printable(f.WhyUnknown))
			}
		}
	}
	return units
}

func functionUnit(f function) *unit {
	u := &unit{Name: f.label(), Binary: display.Printable(filepath.Base(f.binary.Path))}
	u.Lines, u.Branches = f.Tallies()
	u.Functions.Add(f.State())
	return u
}

// totalsOf sums up the source files or, if there are none, the functions.
func totalsOf(units []*unit) []total {
	hasSource := len(units) > 0 && units[0].source != nil
	totals := []total{{Name: "Functions"}, {Name: "Blocks"}, {Name: "Branches"}}
	if hasSource {
		totals[1].Name = "Lines"
	}
	for _, u := range units {
		if hasSource && u.source == nil {
			break
		}
		for i, tally := range []coverage.Tally{u.Functions, u.Lines, u.Branches} {
			totals[i].Tally = totals[i].Plus(tally)
		}
	}
	return totals
}
