package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

// A row is how one program fared.
type row struct {
	program
	originals []string
	// failed names the steps that went wrong.
	failed  []string
	sampled map[mode]samples
}

const tableHead = `| Program | Built by | Files | Result | Moved by ` + "`--shuffle`" + ` | Moved by ` + "`--train`" + ` | Samples |
|---|---|---|---|--:|--:|--:|`

// String returns the row in Markdown.
func (r row) String() string {
	var files []string
	for _, original := range r.originals {
		files = append(files, shortName(original))
	}
	name, result := r.name, "same"
	if len(r.conda) > 0 {
		name += " (conda-forge)"
	}
	if len(r.failed) > 0 {
		result = "**failed: " + strings.Join(r.failed, ", ") + "**"
	}
	return fmt.Sprintf("| %s | %s | %s | %s | %s | %s | %d |", name, r.toolchain, strings.Join(files, ", "), result,
		r.sampled[shuffle].share(), r.sampled[train].share(), r.sampled[train].inFiles)
}

// shortName is a file's name without a library's version.
func shortName(path string) string {
	name, _, isLibrary := strings.Cut(filepath.Base(path), ".so")
	if isLibrary {
		return name + ".so"
	}
	return name
}

// share is rounded down, so that 100% means every sample.
func (s samples) share() string {
	if s.inFiles == 0 {
		return "-"
	}
	return fmt.Sprintf("%d%%", 100*s.moved/s.inFiles)
}
