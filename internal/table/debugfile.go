package table

import (
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
)

// DebugFile is the separate debug file that is made for the output.
type DebugFile struct {
	// Old is that of the input, or nil.
	Old *input.File
	// Roots are where the file is looked for that the DWARF shares with others.
	Roots []string
	// Sections are those that it has and the output lacks.
	Sections []*output.Section
}
