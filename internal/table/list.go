package table

import (
	"iter"

	"github.com/gobolt/gobolt/internal/addr"
)

// Lister is a table that can show its entries.
type Lister interface {
	// List describes the table as the input has it. Count is 0 if the input lacks it.
	List() Listing
}

// Listing is a table as users see it.
type Listing struct {
	Name, Layout string
	At           addr.In
	Count        int
	// Entries may reuse an entry's cells for the next.
	Entries iter.Seq[[]Cell]
}

// Cell is one field of an entry.
type Cell struct {
	Name   string
	Kind   CellKind
	Place  addr.In
	Number int64
	Text   string
}

// CellKind says which of a cell's values is set.
type CellKind uint8

// The kinds.
const (
	IsPlace CellKind = iota
	IsNumber
	IsText
)

// Place is a cell that names code or data.
func Place(name string, a addr.In) Cell { return Cell{Name: name, Kind: IsPlace, Place: a} }

// Number is a cell with an integer.
func Number(name string, n int64) Cell { return Cell{Name: name, Kind: IsNumber, Number: n} }

// Text is a cell with a word.
func Text(name, text string) Cell { return Cell{Name: name, Kind: IsText, Text: text} }
