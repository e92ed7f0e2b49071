package harness

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Sample is a program's source, and what its header comment says of it.
// The file tests/README.md describes the header.
type Sample struct {
	Path     string
	Portable bool // has nothing that is particular to x86-64
	Variants []Variant
	Flags    []string // for every variant
	Library  string   // "", "linked" or "loaded"
	Sections []string // that the build must have, or it tests nothing
	Moves    []string // functions that a shuffle must move
	Stays    []string // symbols that must keep their value
	Free     []string // functions whose blocks must be free to move
}

// Variant is one way to build a sample.
type Variant struct {
	Compiler, Level, Linker, LinkMode string
	Flags                             []string
}

// String names the variant in a way that suits "go test -run".
func (v Variant) String() string {
	return strings.Join(slices.Concat([]string{v.Compiler + v.Level, v.Linker, v.LinkMode}, v.Flags), "_")
}

// Variants parses "COMPILER LEVEL LINKER LINKMODE FLAG...". Each of the first
// four words may list alternatives with "|", and all combinations are returned.
func Variants(t testing.TB, line string) []Variant {
	t.Helper()
	words := strings.Fields(line)
	if len(words) < 4 {
		t.Fatalf("build %q: want a compiler, a level, a linker and a link mode", line)
	}
	var variants []Variant
	for compiler := range strings.SplitSeq(words[0], "|") {
		for level := range strings.SplitSeq(words[1], "|") {
			for linker := range strings.SplitSeq(words[2], "|") {
				for mode := range strings.SplitSeq(words[3], "|") {
					variants = append(variants, Variant{compiler, level, linker, mode, words[4:]})
				}
			}
		}
	}
	return variants
}

var directive = regexp.MustCompile(`(?m)^// ([a-z]+): (.*)$`)

// ReadSample reads the header of the sample at path.
func ReadSample(t testing.TB, path string) Sample {
	t.Helper()
	sample := Sample{Path: path}
	lists := map[string]*[]string{
		"flags": &sample.Flags, "sections": &sample.Sections,
		"moves": &sample.Moves, "stays": &sample.Stays, "free": &sample.Free,
	}
	_, header, _ := strings.Cut(string(ReadFile(t, path)), "\n//\n")
	header, _, _ = strings.Cut(header, "\n#")
	for _, match := range directive.FindAllStringSubmatch(header, -1) {
		switch key, value := match[1], match[2]; {
		case key == "build":
			sample.Variants = append(sample.Variants, Variants(t, value)...)
		case key == "portable" && value == "yes":
			sample.Portable = true
		case key == "library" && (value == "linked" || value == "loaded"):
			sample.Library = value
		case lists[key] != nil:
			*lists[key] = append(*lists[key], strings.Fields(value)...)
		default:
			t.Fatalf("%s: unknown header line %q", path, match[0])
		}
	}
	if len(sample.Variants) == 0 {
		t.Fatalf("%s: no build line", path)
	}
	return sample
}

// SamplePath returns the path of a file of tests/samples, for a test in a folder beside it.
func SamplePath(name string) string { return filepath.Join("..", "samples", name) }

// ReadSamples reads all of tests/samples.
func ReadSamples(t testing.TB) []Sample {
	t.Helper()
	paths, err := filepath.Glob(SamplePath("*.*[^h]"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples found: %v", err)
	}
	var samples []Sample
	for _, path := range paths {
		samples = append(samples, ReadSample(t, path))
	}
	return samples
}
