package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
)

// A mode is one way of rewriting a file.
type mode string

const (
	shuffle    mode = "shuffle"
	instrument mode = "instrument"
	train      mode = "train"
)

var allModes = []mode{shuffle, instrument, train}

// A suite has what all trials share.
type suite struct {
	gobolt string
	// source is the folder of run-workload, cache the user's cache folder, and scratch where the rewritten files go.
	source, cache, scratch string
	// keep leaves the rewritten files in scratch.
	keep  bool
	seed  uint64
	modes []mode
}

// A trial is a program whose original has run.
type trial struct {
	suite
	program
	originals []string
	// want is what the original printed.
	want string
}

// start prepares a program's workload, and runs it on the installed files.
func (s suite) start(ctx context.Context, p program) (*trial, error) {
	t := &trial{suite: s, program: p}
	if _, err := run(ctx, s.environment(), t.workload("prepare")...); err != nil {
		return nil, err
	}
	var err error
	t.originals, err = p.files(s.prefix(p))
	if err != nil {
		return nil, err
	}
	t.want, err = t.evaluate(ctx, nil, "")
	if err != nil {
		return nil, fmt.Errorf("the original fails: %w", err)
	}
	if t.want == "" {
		return nil, errors.New("the original prints nothing")
	}
	return t, nil
}

// try rewrites all of the program's files in one mode, and has them do together what the originals did.
// An instrumented run is not sampled.
func (t *trial) try(ctx context.Context, m mode) (samples, error) {
	dir := filepath.Join(t.scratch, t.name, string(m))
	// The counts of a run that was kept must not pass for this one's.
	if err := os.RemoveAll(dir); err != nil {
		return samples{}, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return samples{}, err
	}
	if !t.keep {
		defer os.RemoveAll(dir)
	}
	copies, err := t.rewriteAll(ctx, m, dir)
	if err != nil {
		return samples{}, err
	}

	recording := filepath.Join(dir, "perf.data")
	if m == instrument {
		recording = ""
	}
	got, err := t.evaluate(ctx, copies, recording)
	if err != nil {
		return samples{}, err
	}
	if got != t.want {
		return samples{}, firstDifference(got, t.want)
	}
	if m == instrument {
		return samples{}, t.checkCounts(ctx, copies)
	}
	sampled, err := readSamples(ctx, recording, copies)
	if err == nil && sampled.moved == 0 {
		err = fmt.Errorf("no moved code ran: the rewritten files have %d samples", sampled.inFiles)
	}
	return sampled, err
}

// rewriteAll returns the copies that it wrote into dir, in the order of the originals.
func (t *trial) rewriteAll(ctx context.Context, m mode, dir string) ([]string, error) {
	var copies []string
	for _, original := range t.originals {
		rewritten := filepath.Join(dir, filepath.Base(original))
		result, err := t.rewrite(ctx, m, original, rewritten)
		if err != nil {
			return nil, fmt.Errorf("rewriting %s: %w", original, err)
		}
		if m == shuffle && 100*result.Bytes.Moved < t.leastMoved*result.Bytes.Total {
			return nil, fmt.Errorf("less than %d%% of %s moved: %+v", t.leastMoved, original, result.Reasons)
		}
		copies = append(copies, rewritten)
	}
	return copies, nil
}

func (t *trial) rewrite(ctx context.Context, m mode, original, rewritten string) (rewrite.Result, error) {
	args := map[mode][]string{
		shuffle:    {"optimize", "--verify", "--shuffle", strconv.FormatUint(t.seed, 10)},
		instrument: {"instrument"},
		train:      {"optimize", "--verify", "--train", shellWords(t.workload("train")...)},
	}[m]
	var result rewrite.Result
	stats, err := run(ctx, t.environment(), slices.Concat([]string{t.gobolt}, args, []string{original, "-o", rewritten, "--stats", "-"})...)
	if err != nil {
		return result, err
	}
	err = json.Unmarshal([]byte(stats), &result)
	return result, err
}

// evaluate runs the whole workload with the copies in their originals' places, and records it if recording names a file.
func (t *trial) evaluate(ctx context.Context, copies []string, recording string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, workloadLimit)
	defer cancel()
	args := t.workload("all")
	for i, rewritten := range copies {
		args = append(args, t.originals[i]+"="+rewritten)
	}
	return run(ctx, append(t.environment(), "SAMPLES="+recording), args...)
}

// checkCounts proves that each instrumented copy ran: gobolt shows no profile whose counts are all 0.
func (t *trial) checkCounts(ctx context.Context, copies []string) error {
	for _, instrumented := range copies {
		if _, err := run(ctx, t.environment(), t.gobolt, "profile", "show", instrumented+".profile"); err != nil {
			return fmt.Errorf("%s counted nothing: %w", filepath.Base(instrumented), err)
		}
	}
	return nil
}

func (t *trial) workload(step string) []string {
	return []string{filepath.Join(t.source, "run-workload"), t.name, step}
}

// environment keeps the user's settings from the workloads.
func (s suite) environment() []string {
	return []string{"PATH=/usr/bin:/bin", "XDG_CACHE_HOME=" + s.cache, "TMPDIR=" + os.TempDir()}
}

// firstDifference describes the first line in which two unequal outputs differ.
func firstDifference(got, want string) error {
	gotLines, wantLines := strings.SplitAfter(got, "\n"), strings.SplitAfter(want, "\n")
	i := 0
	for gotLines[i] == wantLines[i] {
		i++
	}
	return fmt.Errorf("line %d is %.200q, but the original prints %.200q", i+1, gotLines[i], wantLines[i])
}
