package rewrite

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gobolt/gobolt/internal/tool/compare"
	"github.com/gobolt/gobolt/internal/tool/train"
)

// CompareOptions says what Compare measures: either Dir and Args, or Original, Rewritten and Command.
type CompareOptions struct {
	// Dir and Args are as in ExecOptions.
	Dir  string
	Args []string

	Original, Rewritten string
	// Command is as in Workload, with Original as the input.
	Command string

	// Runs is how often each side is measured, at least twice. 0 is from 10 to 200 times, as five seconds allow.
	Runs int
	// Every run reads the same from Stdin. Nil, or a terminal, stands for the null device.
	Stdin io.Reader
	// Progress, if not nil, is called before each pair of runs.
	Progress func(Progress)
}

// Comparison is the outcome of Compare. Its JSON form is what compare --json writes.
type Comparison struct {
	Runs int `json:"runs"`
	// WallRatio and CPURatio repeat Wall.Ratio and CPU.Ratio.
	WallRatio  float64     `json:"wall_ratio"`
	CPURatio   float64     `json:"cpu_ratio"`
	Wall       Measurement `json:"wall_seconds"`
	CPU        Measurement `json:"cpu_seconds"`
	PageFaults Measurement `json:"page_faults"`
	PeakMemory Measurement `json:"peak_memory_bytes"`
	Warnings   []string    `json:"warnings"`
}

// Measurement compares one figure of a run.
type Measurement struct {
	// Original and Rewritten are geometric means.
	Original  float64 `json:"original"`
	Rewritten float64 `json:"rewritten"`
	// Ratio is new over old. Low and High bound its 95% confidence interval.
	Ratio float64 `json:"ratio"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	// Differs is false if the interval includes 1.
	Differs bool `json:"differs"`
}

// Compare runs a command by turns with the original and the rewritten files, and measures both. It fails if
// the output or the exit status differ where the original's own runs agree, or if no rewritten file is used.
func Compare(ctx context.Context, opts CompareOptions) (*Comparison, error) {
	ofFolder := opts.Dir != "" && len(opts.Args) > 0 && opts.Original+opts.Rewritten+opts.Command == ""
	ofFiles := opts.Dir == "" && len(opts.Args) == 0 && opts.Original != "" && opts.Rewritten != "" && opts.Command != ""
	switch {
	case !ofFolder && !ofFiles:
		return nil, errors.New("comparing needs either a folder and arguments, or two files and a command")
	case opts.Runs < 0 || opts.Runs == 1:
		return nil, errors.New("a confidence interval needs at least 2 runs")
	case ofFolder:
		setup, err := compare.OfFolder(opts.Dir, opts.Args)
		if err != nil {
			return nil, err
		}
		return opts.measure(ctx, setup, "it must start or load a file of which the folder has a copy, and not leave that to a service")
	}
	session, err := train.Prepare(opts.Original, opts.Command)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	setup, err := compare.OfFiles(session, opts.Rewritten)
	if err != nil {
		return nil, err
	}
	return opts.measure(ctx, setup, session.Advice())
}

// measure gives advice if the command misses the rewritten files.
func (opts *CompareOptions) measure(ctx context.Context, setup compare.Setup, advice string) (*Comparison, error) {
	result, err := compare.Run(ctx, setup, opts.Runs, opts.Stdin, func(done, total int) {
		tell(opts.Progress, "comparing", done, total)
	})
	if errors.Is(err, compare.ErrUnused) {
		return nil, fmt.Errorf("%w; %s", err, advice)
	}
	if err != nil {
		return nil, err
	}
	return &Comparison{
		Runs: result.Runs, WallRatio: result.Wall.Ratio, CPURatio: result.CPU.Ratio,
		Wall: newMeasurement(result.Wall), CPU: newMeasurement(result.CPU),
		PageFaults: newMeasurement(result.Faults), PeakMemory: newMeasurement(result.Memory),
		Warnings: append([]string{}, result.Warnings...),
	}, nil
}

func newMeasurement(e compare.Estimate) Measurement {
	return Measurement{e.Original, e.Rewritten, e.Ratio, e.Low, e.High, e.Low > 1 || e.High < 1}
}
