package rewrite

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/format/lines"
)

// filePatterns select files by any name that a user may know them by.
type filePatterns struct {
	patterns []string
	matched  map[string]bool
}

func checkFilePatterns(patterns []string) error {
	for _, pattern := range patterns {
		if _, err := filepath.Match(pattern, ""); err != nil && !atomicfile.IsRegular(pattern) {
			return fmt.Errorf("%s: is no pattern for files; put a backslash before a [ that is part of the name", pattern)
		}
	}
	return nil
}

func newFilePatterns(patterns []string) filePatterns {
	return filePatterns{patterns, map[string]bool{}}
}

func (p filePatterns) match(path string) (found bool) {
	if len(p.patterns) == 0 {
		return false
	}
	names := namesOf(path)
	for _, pattern := range p.patterns {
		fits := func(name string) bool {
			fits, _ := filepath.Match(pattern, name)
			return fits
		}
		if slices.ContainsFunc(names, fits) || leadsTo(pattern, path) {
			p.matched[pattern] = true
			found = true
		}
	}
	return found
}

// namesOf returns a file's path, and its names and those of the links beside it, also without the ending of a library's.
func namesOf(path string) []string {
	names := []string{filepath.Base(path)}
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink && resolved(filepath.Join(dir, entry.Name())) == path {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		if stem, _, isLibrary := strings.Cut(name, ".so"); isLibrary {
			names = append(names, stem, stem+".so")
		}
	}
	return append(names, path)
}

// leadsTo reports whether a pattern is a command for the file, or expands to it or to a folder above it.
func leadsTo(pattern, path string) bool {
	if !strings.Contains(pattern, "/") {
		command, err := exec.LookPath(pattern)
		return err == nil && resolved(command) == path
	}
	expanded, _ := filepath.Glob(pattern)
	return slices.ContainsFunc(append(expanded, pattern), func(named string) bool { return isWithin(path, resolved(named)) })
}

func (p filePatterns) warnings() (warnings []string) {
	for _, pattern := range p.patterns {
		if !p.matched[pattern] {
			warnings = append(warnings, "none of the files that ran matches "+lines.Quote(pattern))
		}
	}
	return warnings
}
