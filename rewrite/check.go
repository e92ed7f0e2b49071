package rewrite

import (
	"errors"
	"fmt"
	"os/exec"

	"github.com/gobolt/gobolt/internal/tool/train"
)

// StepChecking is the Step that is reported while Options.Check runs.
const StepChecking = "checking"

// CheckError says that Options.Check fails with the rewrite of Input. Bisect finds the functions at fault.
type CheckError struct {
	Input string
	Err   error
}

func (e *CheckError) Error() string {
	return fmt.Sprintf("%s: nothing was written, as the check fails on its rewrite (%v)", e.Input, e.Err)
}

func (e *CheckError) Unwrap() error { return e.Err }

func hasFailed(outcome error) bool {
	_, failed := errors.AsType[*exec.ExitError](outcome)
	return failed
}

// runCheck runs the user's test, if there is one, with the finished output in the input's place.
func (j *job) runCheck(opts *Options) error {
	if opts.Check == "" {
		return nil
	}
	session, err := train.PrepareTest(j.input, opts.Check)
	if err != nil {
		return err
	}
	defer session.Close()
	if err := session.CopyFrom(j.output.File); err != nil {
		return err
	}
	j.steps.next(StepChecking)
	err = session.Try(j.ctx, train.Streams{Out: opts.CheckLog, Err: opts.CheckLog})
	if hasFailed(err) {
		return &CheckError{j.input, err}
	}
	return err
}
