package train

import (
	"context"
	"io"
	"os"

	"github.com/gobolt/gobolt/internal/atomicfile"
)

// PrepareTest makes a place for copies of input that a command judges. Close removes it.
func PrepareTest(input, command string) (*Session, error) {
	return open(&Session{input: input, command: command,
		unused: "the test would never run the rewritten program; write {} where the program's name goes"})
}

// CopyInput puts the unchanged input in the copy's place.
func (s *Session) CopyInput() error {
	in, err := os.Open(s.input)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := atomicfile.CreatePrivate(s.Copy)
	if err != nil {
		return err
	}
	defer out.Discard()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	if _, err := out.Inherit(in, atomicfile.Privileged); err != nil {
		return err
	}
	return out.Commit()
}

// Try runs the command on the copy. If the command fails, the error is an *exec.ExitError.
func (s *Session) Try(ctx context.Context, streams Streams) error {
	return runShell(ctx, expand(s.command, s.named, s.plain), s.env, streams)
}
