// Package report describes a rewrite in one HTML page that needs no other file.
//
// The figures, the gains and the cures are plain HTML. The heat map and the
// functions are compressed JSON, of which a script shows a screenful at a time.
package report

import (
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/reason"
)

// Page is all that a report shows.
type Page struct {
	Input, Output string
	Warnings      []string
	// Profile is nil if the rewrite went by none.
	Profile *Profile
	Map     HeatMap
	// Functions are in the input's order.
	Functions []Function
}

// Profile is how well the profile fit, and what it predicts.
type Profile struct {
	Matched                           float64 // from 0 to 1
	HotBytes, HotPages, TakenBranches Figure
}

// Figure is a cost in both layouts, with the causes that add up to the difference.
type Figure struct {
	Before, After uint64
	Causes        []Cause
}

// Cause is one step's share in the change of a figure. A gain is negative.
type Cause struct {
	Name   string
	Change int64
}

// Function is a row of the table.
type Function struct {
	Symbol string `json:"symbol"`
	// Name is the demangled symbol, if that differs.
	Name      string            `json:"name,omitempty"`
	Treatment program.Treatment `json:"treatment"`
	Reason    reason.Reason     `json:"reason,omitempty"`
	Action    Action            `json:"action"`
	Size      uint64            `json:"size"`
	From      Address           `json:"from"`
	To        Address           `json:"to"`
	// Heat is its share, from 0 to 1, of all bytes that were executed.
	Heat float32 `json:"heat,omitempty"`

	LinesBefore uint64 `json:"linesBefore,omitempty"` // cache lines with code that ran
	LinesAfter  uint64 `json:"linesAfter,omitempty"`
	TakenBefore uint64 `json:"takenBefore,omitempty"`
	TakenAfter  uint64 `json:"takenAfter,omitempty"`
}

// Action is what the rewrite did to a function.
type Action string

// The actions.
const (
	Stayed     Action = "stayed"
	MadeRoom   Action = "made room"
	MovedWhole Action = "moved whole"
	LaidOut    Action = "laid out"
	Split      Action = "split"
)

// HeatMap cuts the addresses that hold code in either file into cells of one size.
type HeatMap struct {
	CellSize uint64    `json:"cellSize"`
	Starts   []Address `json:"starts"`
	// Before and After have a cell for each start.
	Before []Cell `json:"before"`
	After  []Cell `json:"after"`
}

// Cell is one square of a heat map.
type Cell struct {
	HasCode bool    `json:"code,omitempty"`
	Heat    float32 `json:"heat,omitempty"`
	// Hottest is the position in Page.Functions of the function with most of that heat.
	Hottest int `json:"hottest,omitempty"`
}
