package train

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gobolt/gobolt/internal/tool/bindmount"
)

// Lend is Try for a caller that starts the command itself, within run.
func (s *Session) Lend(run func(bindmount.Command) error) (err error) {
	if err := os.Chtimes(s.Copy, time.Time{}, s.modified); err != nil {
		return err
	}
	m := newMirror(s.scratch.mirror)
	defer func() { err = cmp.Or(m.dismantle(), err) }()
	named, command := s.given, s.command
	if s.unmountable != nil {
		if err := m.build(s.file, s.given, s.Copy); err != nil {
			return fmt.Errorf("making a place for the copy: %w", err)
		}
		named = m.of(s.given)
		if s.isProgram && !strings.Contains(command, placeholder) {
			command = redirectPaths(command, s.file, m)
		}
	}
	plain, err := m.plainPath(named, filepath.Dir(s.given))
	if err != nil {
		return fmt.Errorf("making a place for the copy: %w", err)
	}
	shell := exec.Command("/bin/sh", "-c", "--", expand(command, named, plain))
	shell.Env = slices.Concat(os.Environ(), []string{fileVariable + "=" + named}, s.env)
	return run(bindmount.Command{Args: shell.Args, Env: shell.Environ(), Mounts: s.mounts})
}
