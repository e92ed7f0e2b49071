// Gobolt makes a linked ELF program or shared library faster, by laying out its
// code according to a profile. Run "gobolt help" for its commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/rewrite"
)

const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	paceCollector(os.Args[1:])
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[0], os.Args[1:], os.Stdout, os.Stderr))
}

// run carries out a command line, as the program of that name, and returns its exit status.
func run(ctx context.Context, program string, args []string, stdout, stderr io.Writer) int {
	err := parallel.Guard(func() error {
		if tool, ok := toolCalled(program); ok {
			return runTool(ctx, tool, args, console{stdout, stderr})
		}
		return dispatch(ctx, args, console{stdout, stderr})
	})
	if err == nil {
		return exitSuccess
	}
	if errors.Is(err, context.Canceled) || ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) {
		err = errors.New("interrupted")
	}
	fmt.Fprintf(stderr, "gobolt: %s\n", printable(hint.ForCommand(err.Error())))
	if status, ok := errors.AsType[commandFailure](err); ok {
		return int(status)
	}
	if errors.As(err, new(usageError)) || errors.Is(err, rewrite.ErrOverwrite) {
		return exitUsage
	}
	return exitFailure
}

// usageError is a mistake in the command line.
type usageError string

func (e usageError) Error() string { return string(e) }

func usagef(format string, args ...any) error {
	return usageError(fmt.Sprintf(format, args...))
}
