// Package compare runs a command by turns on original and on rewritten files, and says what differs.
package compare

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/gobolt/gobolt/internal/tool/bindmount"
	"github.com/gobolt/gobolt/internal/tool/replay"
)

// Side is one of the two things that are compared.
type Side int

const (
	Original Side = iota
	Rewritten
)

// Setup makes a side ready, and calls run with its command and the files that the command should open.
type Setup func(side Side, run func(c bindmount.Command, files []string) error) error

// ErrUnused is the error of a command that would compare the originals with themselves.
var ErrUnused = errors.New("the command never used a rewritten file")

// Without a number of runs, there are at least leastRuns of each side, and more while time allows.
const (
	leastRuns = 10
	mostRuns  = 200
	usualTime = 5 * time.Second
)

// Result is the outcome of Run. Times are in seconds, and memory is in bytes.
type Result struct {
	Runs                      int
	Wall, CPU, Faults, Memory Estimate
	Warnings                  []string
}

// Run runs each side once to warm up, and then the given number of times, or 0 for the default.
func Run(ctx context.Context, setup Setup, runs int, stdin io.Reader, progress func(done, total int)) (*Result, error) {
	input, err := replay.New(unlessTyped(stdin), "")
	if err != nil {
		return nil, err
	}
	defer input.Close()
	var outcomes [2][]outcome
	// Whichever goes first may gain or lose by that, so they swap from one round to the next.
	round := func(number int) error {
		for _, side := range []Side{Side(number % 2), Side(1 - number%2)} {
			err := setup(side, func(c bindmount.Command, files []string) error {
				watch := watchOpening(files, number == 0 && side == Rewritten)
				defer watch.close()
				var o outcome
				err := input.With(func(stdin *os.File) (err error) {
					o, err = runOnce(ctx, c, stdin)
					return err
				})
				outcomes[side] = append(outcomes[side], o)
				if err == nil && watch.sawNothing() {
					return fmt.Errorf("%w, and ended with %s", ErrUnused, o.status)
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
	start := time.Now()
	if err := round(0); err != nil {
		return nil, err
	}
	if runs == 0 {
		runs = min(max(int(usualTime/time.Since(start))&^1, leastRuns), mostRuns)
	}
	for done := range runs {
		progress(done, runs)
		if err := round(done + 1); err != nil {
			return nil, err
		}
	}
	progress(runs, runs)
	return summarize(outcomes[Original][1:], outcomes[Rewritten])
}

// unlessTyped returns nil for a terminal, as nobody would type the same each time.
func unlessTyped(stdin io.Reader) io.Reader {
	if f, isFile := stdin.(*os.File); isFile {
		if info, err := f.Stat(); err != nil || info.Mode()&fs.ModeCharDevice != 0 {
			return nil
		}
	}
	return stdin
}

// summarize takes the warm-up of the rewritten side too, as that must also behave.
// The very first run is left out, since it may have found things as no later one did.
func summarize(original, rewritten []outcome) (*Result, error) {
	warnings, err := checkBehavior(original, rewritten)
	if err != nil {
		return nil, err
	}
	of := func(figure func(outcome) float64) Estimate {
		var values [2][]float64
		for i := range original {
			values[Original] = append(values[Original], figure(original[i]))
			values[Rewritten] = append(values[Rewritten], figure(rewritten[i+1]))
		}
		return estimate(values[Original], values[Rewritten])
	}
	return &Result{
		Runs:     len(original),
		Wall:     of(func(o outcome) float64 { return o.Wall.Seconds() }),
		CPU:      of(func(o outcome) float64 { return time.Duration(o.Utime.Nano() + o.Stime.Nano()).Seconds() }),
		Faults:   of(func(o outcome) float64 { return float64(o.Minflt + o.Majflt) }),
		Memory:   of(func(o outcome) float64 { return float64(o.Maxrss) * 1024 }),
		Warnings: warnings,
	}, nil
}

func checkBehavior(original, rewritten []outcome) (warnings []string, err error) {
	aspects := []struct {
		name string
		of   func(outcome) string
	}{
		{"exit status", func(o outcome) string { return o.status }},
		{"standard output", func(o outcome) string { return o.stdout }},
		{"standard error", func(o outcome) string { return o.stderr }},
	}
	for _, aspect := range aspects {
		want := aspect.of(original[0])
		differs := func(o outcome) bool { return aspect.of(o) != want }
		if slices.ContainsFunc(original, differs) {
			warnings = append(warnings, fmt.Sprintf("the %s was not compared, as the original's own runs differ in it", aspect.name))
			continue
		}
		if i := slices.IndexFunc(rewritten, differs); i >= 0 {
			return nil, fmt.Errorf("the %s differs: the original always gives %s, but the rewritten gave %s", aspect.name, want, aspect.of(rewritten[i]))
		}
	}
	if !slices.ContainsFunc(original, func(o outcome) bool { return o.Status == 0 }) {
		warnings = append(warnings, fmt.Sprintf("the command fails with the original too (%s), so the figures may not be of its work", original[0].status))
	}
	return warnings, nil
}
