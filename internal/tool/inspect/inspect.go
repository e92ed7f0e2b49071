// Package inspect makes the views of "gobolt inspect": what a rewrite would know about a file.
package inspect

import (
	"bufio"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
)

// Report is one view of a file. It is valid while the file is open.
type Report interface {
	// Lines yields the view as text. Names in it are as the file has them, so the caller must escape them.
	Lines(yield func(string) bool)
	// WriteJSON writes the view as one object. Errors surface when w is flushed.
	WriteJSON(w *bufio.Writer)
}

// jsonVersion is raised when a field of a report changes its meaning or goes.
const jsonVersion = 1

func loadProgram(pool parallel.Pool, f *input.File) (*load.Loaded, error) {
	return load.Program(pool, f, load.Options{})
}
