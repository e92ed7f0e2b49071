package rewrite

import (
	"context"
	"os"

	"github.com/gobolt/gobolt/internal/tool/bindmount"
	"github.com/gobolt/gobolt/internal/tool/overlay"
)

// ExecOptions says what Exec runs.
type ExecOptions struct {
	// Dir is a folder of rewritten copies, with its manifest.
	Dir string
	// Args are the command and its arguments. No shell reads them.
	Args []string
	// Warn, if not nil, is told of each copy that is not used because its original has changed.
	Warn func(message string)
}

// Exec replaces the calling process with a command that sees the copies in their originals' places, as do
// its descendants and no other process. It returns only with an error, and the command has then not run.
// Past the point of return, a failure makes the process write one line and exit: with 1 if the kernel
// refuses a mount, 127 if there is no such command, and 126 if it cannot be executed.
func Exec(ctx context.Context, opts ExecOptions) error {
	plan, err := overlay.NewPlan(opts.Dir)
	if err != nil {
		return err
	}
	for _, why := range plan.Stale {
		if opts.Warn != nil {
			opts.Warn(why + ", so its copy is not used")
		}
	}
	return bindmount.Exec(ctx, bindmount.Command{Args: opts.Args, Env: os.Environ(), Mounts: plan.Mounts})
}
