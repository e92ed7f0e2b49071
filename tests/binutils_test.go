package tests

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// A stripper is the commands that make a stripped copy of a file.
type stripper func(in, out string) [][]string

func strippers(toolchain harness.Toolchain) []stripper {
	strip := func(tool string) stripper {
		return func(in, out string) [][]string { return [][]string{{tool, "-o", out, in}} }
	}
	objcopy := toolchain.Binutils + "objcopy"
	splitDebug := func(in, out string) [][]string {
		return [][]string{
			{objcopy, "--only-keep-debug", in, out + ".debug"},
			{objcopy, "--strip-debug", "--add-gnu-debuglink=" + out + ".debug", in, out},
		}
	}
	return []stripper{strip(toolchain.Binutils + "strip"), strip("llvm-strip-19"), strip("llvm-strip-14"), strip("eu-strip"), splitDebug}
}

// try strips the program and runs it. It returns the tools' warnings, and what
// went wrong, if anything did.
func (s stripper) try(t *testing.T, program harness.Program, want string) (warnings, fault string) {
	t.Helper()
	stripped := program.Derive(t, func(in, out string) {
		for _, command := range s(in, out) {
			outcome := harness.Try(t, command...)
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

// checkStripped wants the stripper to do as well on the rewritten program as on
// the original. Some cannot read what some linkers write, such as CREL.
func checkStripped(t *testing.T, strip stripper, original, rewritten harness.Program, want string) {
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

// checkReadelf wants no kind of warning that the original does not get too.
func checkReadelf(t *testing.T, original harness.Program, rewritten ...harness.Program) {
	t.Helper()
	kind := func(warning string) string { return numbers.ReplaceAllString(warning, "") }
	warnings := func(path string) []string {
		stderr := harness.Try(t, original.Toolchain.Binutils+"readelf", "-a", "-W", path).Stderr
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
