package structure

import (
	"slices"
	"strings"
	"testing"
)

// A layer's packages may import each other, and those of the layers before it.
type layer struct {
	name    string
	folders []string
}

// layers lists the folders from the bottom up. The longest pattern that matches a folder decides.
func layers() []layer {
	return []layer{
		{"plumbing", []string{"internal/addr", "internal/atomicfile", "internal/hint", "internal/parallel"}},
		{"layout algorithms", []string{"layout"}},
		{"files and instructions", []string{"internal/format/...", "internal/elf/...", "internal/isa/..."}},
		{"address map", []string{"internal/addrmap/..."}},
		{"program", []string{"internal/reason", "internal/program/..."}},
		{"lifting", []string{"internal/lift/..."}},
		{"tables", []string{"internal/table/..."}},
		{"profiles", []string{"internal/profile/..."}},
		{"loading", []string{"internal/load/..."}},
		{"profile conversion", []string{"internal/profile/convert"}},
		{"verifier", []string{"internal/verify"}},
		{"injected code", []string{"runtime"}},
		{"passes", []string{"passes/..."}},
		{"emitting", []string{"emit"}},
		{"tools", []string{"internal/tool/..."}},
		{"Go API", []string{"rewrite"}},
		{"command", []string{"cmd/..."}},
		{"tests", []string{"tests/..."}},
	}
}

// layerOf returns the index of a folder's layer, or -1.
func layerOf(folder string) int {
	found := -1
	longest := 0
	for i, l := range layers() {
		for _, pattern := range l.folders {
			if size := len(strings.TrimSuffix(pattern, "/...")); matches(pattern, folder) && size > longest {
				found, longest = i, size
			}
		}
	}
	return found
}

// ownImports returns the folders of this module that a file imports.
func ownImports(s source) (folders []string) {
	for _, spec := range s.Imports {
		if folder, isOwn := strings.CutPrefix(importPath(spec), module); isOwn {
			folders = append(folders, folder)
		}
	}
	return folders
}

func TestImportsLeadDownwards(t *testing.T) {
	for _, s := range readSources(t) {
		from := layerOf(s.folder())
		if from < 0 {
			t.Errorf("%s is in no layer; add its folder to layers", s.path)
			continue
		}
		for _, imported := range ownImports(s) {
			if to := layerOf(imported); to > from {
				t.Errorf("%s (%s) imports %s, which is in a higher layer (%s)", s.path, layers()[from].name, imported, layers()[to].name)
			}
		}
	}
}

func TestEveryPatternHasAPackage(t *testing.T) {
	sources := readSources(t)
	for _, l := range layers() {
		for _, pattern := range l.folders {
			if !slices.ContainsFunc(sources, func(s source) bool { return matches(pattern, s.folder()) }) {
				t.Errorf("no package is in %s; remove it from layers", pattern)
			}
		}
	}
}

// Some packages must also do without what lies below them.
func TestIndependentPackagesStaySo(t *testing.T) {
	sources := readSources(t)
	for _, rule := range []struct {
		folder  string
		without []string
		why     string
	}{
		{"internal/verify", []string{"internal/lift/...", "internal/load", "internal/program/...", "passes/...", "emit"}, "it would repeat the rewriter's mistakes"},
		{"internal/format/...", []string{"internal/elf/output", "layout"}, "a format knows nothing of rewriting"},
		{"layout", []string{"internal/..."}, "other programs use it without the rest"},
	} {
		for _, s := range sources {
			for _, imported := range ownImports(s) {
				forbidden := slices.ContainsFunc(rule.without, func(pattern string) bool { return matches(pattern, imported) })
				if forbidden && matches(rule.folder, s.folder()) {
					t.Errorf("%s must not import %s: %s", s.path, imported, rule.why)
				}
			}
		}
	}
}
