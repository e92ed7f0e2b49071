package rewrite

import (
	"context"
	"fmt"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/verify"
)

// VerifyOptions says what Verify compares.
type VerifyOptions struct {
	// Rewritten is a file that gobolt made from Original.
	Original, Rewritten string
	// Threads is as in Options.
	Threads int
}

// Verification is the outcome of Verify.
type Verification struct {
	// Checked counts the things that were compared, and Unchecked those that could not be, by kind.
	Checked, Unchecked []Count
	// Differences describes the first few of DifferenceCount differences, each as "place: what".
	Differences     []string
	DifferenceCount int
}

// Count is a number of things of one kind.
type Count struct {
	What   string
	Number int
}

// Verify checks that every instruction, branch, pointer and unwind rule of a rewritten file is the
// counterpart of that in the original. A nil error means that they are. If the files could be
// compared and differ, it returns the Verification as well as an error.
func Verify(ctx context.Context, opts VerifyOptions) (*Verification, error) {
	report, err := verify.Files(parallel.NewPool(ctx, opts.Threads), opts.Original, opts.Rewritten)
	if err != nil {
		return nil, err
	}
	v := &Verification{Checked: newCounts(report.Checked), Unchecked: newCounts(report.Unchecked), DifferenceCount: report.DifferenceCount}
	for _, d := range report.Differences {
		v.Differences = append(v.Differences, d.String())
	}
	if v.DifferenceCount > 0 {
		return v, fmt.Errorf("%s: does not match %s (differences in all: %d)", opts.Rewritten, opts.Original, v.DifferenceCount)
	}
	return v, nil
}

func newCounts(found []verify.Count) (counts []Count) {
	for _, c := range found {
		counts = append(counts, Count{c.What, c.Number})
	}
	return counts
}

// verify compares the finished temporary file with the input, if that was asked for.
func (j *job) verify() error {
	if !j.verifies {
		return nil
	}
	if err := j.compareOutput(); err != nil {
		return fmt.Errorf("%s: not written, as it fails verification: %w; leave the function in place with %s", j.output.Name(), err, hint.SkipFuncs)
	}
	return nil
}

func (j *job) compareOutput() error {
	return j.readOutput(func(written *input.File) error {
		report, err := verify.Compare(j.pool, j.file, written)
		if err != nil {
			return err
		}
		return report.Err()
	})
}
