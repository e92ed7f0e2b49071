package rewrite_test

import (
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/rewrite"
)

func errorOf[T any](_ T, err error) error { return err }

func TestBadOptionsChangeNothing(t *testing.T) {
	program, remove := build()
	defer remove()
	before, err := os.ReadFile(program)
	check(err)
	ctx := t.Context()
	profile := record(program)
	profiles := []string{profile}
	toProgram := rewrite.ProfileOutput{Path: program}
	twice := []rewrite.ProfileOutput{{Path: program + ".fdata"}, {Path: program + ".fdata"}}
	marker := program + ".ran"
	workload := rewrite.Workload{Command: "touch '" + marker + "'"}

	for want, err := range map[string]error{
		"has no command":            errorOf(rewrite.Train(ctx, rewrite.Options{Input: program, Output: program}, rewrite.Workload{})),
		"must be named":             errorOf(rewrite.Train(ctx, rewrite.Options{Input: program}, workload)),
		"both a profile and":        errorOf(rewrite.Train(ctx, rewrite.Options{Input: program, Output: profile, Profiles: profiles}, workload)),
		"report would overwrite":    errorOf(rewrite.Train(ctx, rewrite.Options{Input: program, Output: program + ".opt", Report: program}, workload)),
		"needs a test":              errorOf(rewrite.Bisect(ctx, rewrite.Options{Input: program}, rewrite.BisectOptions{})),
		"is the debug file":         errorOf(rewrite.Instrument(ctx, rewrite.InstrumentOptions{Input: program + ".inst", Output: program + ".2", DebugFile: program, ProfileFile: program})),
		"no view":                   rewrite.Inspect(ctx, io.Discard, rewrite.InspectOptions{Input: program, View: "other"}),
		"go only with":              rewrite.Inspect(ctx, io.Discard, rewrite.InspectOptions{Input: program, Function: "main"}),
		"converting needs":          errorOf(rewrite.ConvertProfiles(ctx, rewrite.ConvertOptions{Input: program})),
		"would overwrite the input": errorOf(rewrite.ConvertProfiles(ctx, rewrite.ConvertOptions{Input: program, Profiles: profiles, Outputs: []rewrite.ProfileOutput{toProgram}})),
		"two outputs":               errorOf(rewrite.ConvertProfiles(ctx, rewrite.ConvertOptions{Input: program, Profiles: profiles, Outputs: twice})),
		"merging needs":             errorOf(rewrite.MergeProfiles(ctx, nil, toProgram)),
		"a path or a writer":        errorOf(rewrite.MergeProfiles(ctx, profiles, rewrite.ProfileOutput{})),
		"would replace":             errorOf(rewrite.MergeProfiles(ctx, profiles, toProgram)),
		"no profile format":         errorOf(rewrite.MergeProfiles(ctx, profiles, rewrite.ProfileOutput{Writer: io.Discard, Format: 9})),
		"would replace an input":    rewrite.CollectProfile(ctx, program, profile, toProgram),
		"no instrumented kernel":    rewrite.CollectProfile(ctx, program, profile, rewrite.ProfileOutput{Writer: io.Discard}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if after, _ := os.ReadFile(program); !bytes.Equal(before, after) {
		t.Error("the program has changed")
	}
	if _, err := os.Stat(marker); !errors.Is(err, os.ErrNotExist) {
		t.Error("the workload ran although the options were bad")
	}
}

func TestErrorsNameOptionsAndNotFlags(t *testing.T) {
	program, remove := build()
	defer remove()
	ctx := t.Context()
	for flag, err := range map[string]error{
		"--skip-funcs": errorOf(rewrite.Bisect(ctx, rewrite.Options{Input: program, Shuffle: true}, rewrite.BisectOptions{Test: "! grep -q gobolt {}"})),
		"--functions":  rewrite.Inspect(ctx, io.Discard, rewrite.InspectOptions{Input: program, View: rewrite.ViewDisassembly, Function: "absent"}),
	} {
		if err == nil || strings.Contains(err.Error(), "--") || !strings.Contains(hint.ForCommand(err.Error()), flag) {
			t.Errorf("got %v, want an error that names %s only for the command", err, flag)
		}
	}
}

func TestVerifyFailsOnADifference(t *testing.T) {
	program, remove := build()
	defer remove()
	rewritten := program + ".opt"
	check(errorOf(rewrite.Optimize(t.Context(), rewrite.Options{Input: program, Output: rewritten, Shuffle: true})))
	damageFunction(rewritten, "square")

	found, err := rewrite.Verify(t.Context(), rewrite.VerifyOptions{Original: program, Rewritten: rewritten})
	if err == nil || found == nil || !strings.Contains(strings.Join(found.Differences, "\n"), "square") {
		t.Errorf("got %+v, %v; want a difference in square, and an error", found, err)
	}
}

func damageFunction(path, name string) {
	data, err := os.ReadFile(path)
	check(err)
	f, err := elf.NewFile(bytes.NewReader(data))
	check(err)
	symbols, err := f.Symbols()
	check(err)
	for _, s := range symbols {
		if s.Name == name {
			section := f.Sections[s.Section]
			data[section.Offset+s.Value-section.Addr+2] ^= 1
		}
	}
	check(os.WriteFile(path, data, 0o755))
}
