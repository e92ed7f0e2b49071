package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/internal/tool/coverage"
)

const (
	maxSourceSize = 32 << 20
	// maxListedInstructions keeps a page at a size that a browser opens.
	maxListedInstructions = 2_000_000
)

// listingRow is a line of source, an instruction, or a heading, whose Kind is its class on the page.
type listingRow struct {
	Kind     string `json:"k,omitempty"`
	Place    string `json:"p,omitempty"`
	Count    string `json:"c,omitempty"`
	Branches string `json:"b,omitempty"`
	Text     string `json:"t,omitempty"`
}

// countedRow returns the row for code with its conditional jumps.
func countedRow(state coverage.State, count uint64, branches []coverage.Branch) listingRow {
	var outcomes int
	for _, b := range branches {
		outcomes += int(min(1, b.Taken) + min(1, b.NotTaken))
	}
	row := listingRow{Kind: "ran", Count: display.Grouped(count)}
	if len(branches) > 0 {
		row.Branches = fmt.Sprint(outcomes, "/", 2*len(branches))
	}
	switch {
	case state == coverage.Unknown:
		return listingRow{Kind: "unknown", Count: "?"}
	case state == coverage.NotCovered:
		row.Kind = "missed"
	case outcomes < 2*len(branches):
		row.Kind = "partly"
	}
	return row
}

type lister struct {
	zipper *gzip.Writer
	// room is how many more instructions may be listed.
	room int
}

func newLister() *lister {
	zipper, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for an unknown level
	return &lister{zipper, maxListedInstructions}
}

// list gives a unit its listing.
func (l *lister) list(u *unit) error {
	var rows []listingRow
	if u.source != nil {
		text, whyNot := readSource(u.source)
		if whyNot != "" {
			u.Notes = slices.Insert(u.Notes, 0, "The source "+whyNot+".")
		}
		if whyNot == "" || len(u.code) == 0 {
			rows = sourceRows(u.source, text)
		}
	}
	if rows == nil && l.room <= 0 {
		u.Notes = append(u.Notes, "The page has no room for more disassembly; see 'gobolt inspect --disassemble'.")
		return nil
	}
	if rows == nil {
		for _, f := range u.code {
			rows = append(rows, disassemblyRows(f)...)
		}
		l.room -= len(rows)
	}
	var packed bytes.Buffer
	l.zipper.Reset(&packed)
	if err := json.NewEncoder(l.zipper).Encode(rows); err != nil {
		return err
	}
	err := l.zipper.Close()
	u.Listing = packed.Bytes()
	return err
}

// readSource returns the lines of a source file, or why they cannot be shown.
func readSource(s *coverage.Source) (text []string, whyNot string) {
	if info, err := os.Stat(s.Path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSourceSize {
		return nil, "was not found"
	}
	data, err := os.ReadFile(s.Path)
	if err != nil {
		return nil, "cannot be read"
	}
	text = slices.Collect(strings.Lines(strings.TrimPrefix(string(data), "\ufeff")))
	if len(s.Lines) > 0 && s.Lines[len(s.Lines)-1].Number > len(text) {
		return nil, "is shorter than the one that was compiled"
	}
	return text, ""
}

// sourceRows lists all of the text or, without one, the lines that have code.
func sourceRows(s *coverage.Source, text []string) []listingRow {
	rows := make([]listingRow, len(text))
	for _, line := range s.Lines {
		row := countedRow(line.State, line.Count, line.Branches)
		if text == nil {
			row.Place = strconv.Itoa(line.Number)
			rows = append(rows, row)
		} else if line.Number > 0 {
			rows[line.Number-1] = row
		}
	}
	for i, line := range text {
		fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		for j, field := range fields {
			fields[j] = display.Printable(field)
		}
		rows[i].Place = strconv.Itoa(i + 1)
		rows[i].Text = strings.Join(fields, "\t")
	}
	return rows
}

func disassemblyRows(f function) []listingRow {
	rows := []listingRow{{Kind: "heading", Text: f.label()}}
	branches := map[addr.In][]coverage.Branch{}
	for i, b := range f.Branches {
		branches[b.At] = f.Branches[i : i+1]
	}
	var shown coverage.Position
	for _, block := range f.Blocks {
		for instruction := range f.binary.Instructions(block) {
			if at := instruction.Position; at != shown && at.Line != 0 {
				shown = at
				rows = append(rows, listingRow{Kind: "position", Text: display.Printable(fmt.Sprint(filepath.Base(at.File), ":", at.Line))})
			}
			var row listingRow
			switch {
			case !f.BlocksKnown:
				row = countedRow(coverage.Unknown, 0, nil)
			case instruction.Count > 0:
				row = countedRow(coverage.Covered, instruction.Count, branches[instruction.Start])
			case !block.IsPadding && !block.IsImplied:
				row = countedRow(coverage.NotCovered, 0, branches[instruction.Start])
			}
			row.Place = strconv.FormatUint(uint64(instruction.Start), 16)
			row.Text = display.Printable(f.binary.Disassemble(instruction))
			rows = append(rows, row)
		}
	}
	return rows
}
