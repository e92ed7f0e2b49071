package harness

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A Stripper is the commands that make a stripped copy of a file.
type Stripper func(in, out string) [][]string

// Strippers returns each way to strip a file.
func Strippers(toolchain Toolchain) []Stripper {
	strip := func(tool string) Stripper {
		return func(in, out string) [][]string { return [][]string{{tool, "-o", out, in}} }
	}
	objcopy := toolchain.Binutils + "objcopy"
	splitDebug := func(in, out string) [][]string {
		return [][]string{
			{objcopy, "--only-keep-debug", in, out + ".debug"},
			{objcopy, "--strip-debug", "--add-gnu-debuglink=" + out + ".debug", in, out},
		}
	}
	return []Stripper{strip(toolchain.Binutils + "strip"), strip("llvm-strip-19"), strip("llvm-strip-14"), strip("eu-strip"), splitDebug}
}

// try strips the program and runs it. It returns the tools' warnings, and what
// went wrong, if anything did.
func (s Stripper) try(t *testing.T, program Program, want string) (warnings, fault string) {
	t.Helper()
	stripped := program.Derive(t, func(in, out string) {
		for _, command := range s(in, out) {
			outcome := Try(t, command...)
			warnings += outcome.Stderr
			if outcome.Exit != 0 {
				fault = outcome.String()
			}
		}
	})
	if fault == "" {
		fault = stripped.Fault(t, want)
	}
	return warnings, fault
}

// CheckStripped wants the stripper to do as well on the rewritten program as on
// the original. Some cannot read what some linkers write, such as CREL.
func CheckStripped(t *testing.T, strip Stripper, original, rewritten Program, want string) {
	t.Helper()
	warnings, fault := strip.try(t, rewritten, want)
	if warnings == "" && fault == "" {
		return
	}
	tool := strip("IN", "OUT")[0][0]
	switch oldWarnings, oldFault := strip.try(t, original, want); {
	case oldFault != "":
		t.Logf("%s breaks the original too: %s", tool, oldFault)
	case fault != "":
		t.Errorf("after %s: %s", tool, fault)
	case oldWarnings == "":
		t.Errorf("%s warns: %.500s", tool, warnings)
	}
}

var numbers = regexp.MustCompile(`\b(0x)?[0-9a-f]+\b| +`)

// CheckReadelf wants no kind of warning that the original does not get too.
func CheckReadelf(t *testing.T, original Program, rewritten ...Program) {
	t.Helper()
	kind := func(warning string) string { return numbers.ReplaceAllString(warning, "") }
	warnings := func(path string) []string {
		stderr := Try(t, original.Toolchain.Binutils+"readelf", "-a", "-W", path).Stderr
		return slices.Collect(strings.Lines(stderr))
	}
	for _, file := range original.Files {
		known := map[string]bool{}
		for _, warning := range warnings(original.Path(file)) {
			known[kind(warning)] = true
		}
		for _, program := range rewritten {
			for _, warning := range warnings(program.Path(file)) {
				if !known[kind(warning)] {
					known[kind(warning)] = true
					t.Errorf("%s: %s", file, strings.TrimSpace(warning))
				}
			}
		}
	}
}
