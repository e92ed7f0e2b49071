package coverage

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Filter chooses source files. The zero value keeps all.
type Filter struct{ include, exclude *regexp.Regexp }

// NewFilter keeps the files that match one of include, if that has any, and none of exclude. A pattern
// matches a whole path or a folder above it, from the root or from any folder on; * stands for any text.
func NewFilter(include, exclude []string) Filter { return Filter{anyOf(include), anyOf(exclude)} }

func anyOf(patterns []string) *regexp.Regexp {
	if len(patterns) == 0 {
		return nil
	}
	var choices []string
	for _, pattern := range patterns {
		pattern = path.Clean(strings.ToValidUTF8(pattern, "*"))
		if first, _, _ := strings.Cut(pattern, "/"); first == "." || first == ".." {
			pattern, _ = filepath.Abs(pattern)
		}
		start := "(^|/)"
		if path.IsAbs(pattern) {
			start = "^"
		}
		text := regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSuffix(pattern, "/"), "*"))
		choices = append(choices, start+strings.ReplaceAll(text, `\*`, ".*")+"($|/)")
	}
	return regexp.MustCompile("(?s)" + strings.Join(choices, "|"))
}

// Keeps reports whether the source file that goes by these names is chosen.
func (f Filter) Keeps(names ...string) bool {
	return (f.include == nil || slices.ContainsFunc(names, f.include.MatchString)) && (f.exclude == nil || !slices.ContainsFunc(names, f.exclude.MatchString))
}
