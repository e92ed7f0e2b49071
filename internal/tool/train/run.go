package train

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/gobolt/gobolt/internal/hint"
)

// RunOptions says how a workload's command is run.
type RunOptions struct {
	Streams
	// Load, if set, makes the command a server. It is the shell command that gives the server its work.
	Load string
	// Ready, if set, is a shell command that is repeated before Load until it succeeds.
	Ready string
	// Timeout bounds the run. If it is 0, only a server's has a bound.
	Timeout time.Duration
	// Failed, if set, is told of an exit status that would otherwise be an error.
	Failed func(error)
	// Begin, if set, is called when the work is about to begin: before the command starts, or before Load does.
	Begin func() error
}

// The default bounds for a server.
const (
	readyTimeout  = 2 * time.Minute
	serverTimeout = time.Hour
	readyInterval = 100 * time.Millisecond
)

// run runs the command to its end, and stops what that leaves behind. If it fails, the error is an *exec.ExitError.
func (l launch) run(ctx context.Context, streams Streams) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	t, err := l.begin(streams)
	if err != nil {
		return err
	}
	select {
	case <-t.exited:
		// What is still writing the command's output gets a moment to finish.
		t.await(ctx.Done(), interruptGrace)
		return t.stop(ctx.Done(), stopGrace)
	case <-ctx.Done():
		t.stop(nil, interruptGrace)
		return context.Cause(ctx)
	}
}

// work is a workload that is ready to run. Its clients run on the original files, so their own work is not counted.
type work struct {
	RunOptions
	command launch
	client  func(script string) launch
}

func withTimeLimit(ctx context.Context, limit time.Duration, what string) (context.Context, context.CancelFunc) {
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("%s within %v; allow more with %s", what, limit, hint.Timeout))
}

func (w work) run(ctx context.Context) error {
	if w.Load != "" {
		return w.serve(ctx)
	}
	ctx, cancel := withTimeLimit(ctx, w.Timeout, "it did not end")
	defer cancel()
	if err := w.begin(); err != nil {
		return err
	}
	return w.judge("the training command", w.command.run(ctx, w.Streams))
}

func (w work) begin() error {
	if w.Begin == nil {
		return nil
	}
	return w.Begin()
}

// judge returns the error for the way in which a command ended, if there is one.
func (w work) judge(command string, outcome error) error {
	if outcome == nil {
		return nil
	}
	err := fmt.Errorf("%s failed: %w", command, outcome)
	if _, exited := errors.AsType[*exec.ExitError](outcome); exited && w.Failed != nil {
		w.Failed(err)
		return nil
	}
	return err
}

// serve starts the server, gives it its load, and stops it.
func (w work) serve(ctx context.Context) error {
	server, err := w.command.begin(Streams{Out: w.Out, Err: w.Err})
	if err != nil {
		return err
	}
	limited, cancel := withTimeLimit(ctx, cmp.Or(w.Timeout, serverTimeout), "it did not end")
	defer cancel()
	err = w.awaitReady(limited, server)
	if err == nil {
		err = w.begin()
	}
	if err == nil {
		err = w.judge("the load", w.client(w.Load).run(limited, w.Streams))
	}

	endedEarly := server.hasExited()
	outcome := server.stop(limited.Done(), stopGrace)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, errServerGone):
		return fmt.Errorf("%w (%v)", err, cmp.Or(outcome, errors.New("exit status 0")))
	case endedEarly:
		// That explains a failed load, too.
		return cmp.Or(w.judge("the server", outcome), err)
	}
	return err
}

var errServerGone = errors.New("the server ended before it was ready")

func (w work) awaitReady(ctx context.Context, server *tree) error {
	if w.Ready == "" {
		return nil
	}
	limit := cmp.Or(w.Timeout, readyTimeout)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var said string
	for ctx.Err() == nil {
		var output bytes.Buffer
		err := w.client(w.Ready).run(ctx, Streams{Out: &output, Err: &output})
		// The command may have left the server to run in the background.
		if server.hasExited() && len(server.members()) == 0 {
			return errServerGone
		}
		if _, notYet := errors.AsType[*exec.ExitError](err); !notYet && ctx.Err() == nil {
			return err
		}
		if line, _, _ := strings.Cut(strings.TrimSpace(output.String()), "\n"); line != "" {
			said = fmt.Sprintf(" (the last try said %.200q)", line)
		}
		select {
		case <-ctx.Done():
		case <-time.After(readyInterval):
		}
	}
	return fmt.Errorf("the server was not ready within %v%s; mend the test for that, or allow more with %s", limit, said, hint.Timeout)
}
