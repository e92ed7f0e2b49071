// Package train runs a user's command on an instrumented copy of a file, in the original's stead.
//
// The copy is mounted over the original, for that command alone. Where that is not allowed, it
// lies in a mirror of the original's folders, and the command and the loader are led there.
package train

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/table/inithook"
	"github.com/gobolt/gobolt/internal/table/kernel/vmlinuz"
	"github.com/gobolt/gobolt/internal/tool/bindmount"
)

// Session is the temporary files for the runs of one command.
type Session struct {
	// Copy is where the caller puts the file to run. If that is instrumented, it must count into Profile.
	Copy, Profile string

	input, command string
	// file is the input's path without symbolic links. given has the base name that the user gave.
	file, given string
	modified    time.Time
	isProgram   bool
	scratch     *scratch

	mounts []bindmount.Mount
	// unmountable says why there are no mounts. env then leads to the mirror.
	unmountable error
	env         []string
}

// Prepare makes a place for a copy of input, on which command is to run. Close removes it.
func Prepare(input, command string) (*Session, error) {
	return open(&Session{input: input, command: command})
}

// PrepareTest is Prepare for a command that judges the copy, and so may compare it with the original.
func PrepareTest(input, command string) (*Session, error) {
	s := &Session{input: input, command: command}
	if strings.Contains(command, placeholder) && hasPathTo(command, input) {
		s.unmountable = errors.New("the test names the original as well")
	}
	return open(s)
}

func open(s *Session) (*Session, error) {
	if err := s.prepare(); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", s.input, err)
	}
	return s, nil
}

func (s *Session) prepare() error {
	f, err := vmlinuz.OpenSections(s.input)
	if err != nil {
		return err
	}
	defer f.Close()
	s.isProgram = inithook.IsProgram(f)
	if err := s.locateInput(); err != nil {
		return err
	}
	if s.unmountable == nil {
		s.unmountable = checkMounting(s.file, s.command)
	}
	s.scratch, err = newScratch(s.unmountable != nil)
	if err != nil {
		return err
	}
	s.Copy = filepath.Join(s.scratch.private, filepath.Base(s.file))
	s.Profile, err = s.scratch.newProfile()
	if err != nil {
		return err
	}
	if s.unmountable != nil {
		return s.leadToMirror(f)
	}
	return s.planMounts(f)
}

func (s *Session) locateInput() error {
	info, err := os.Stat(s.input)
	if err != nil {
		return err
	}
	s.modified = info.ModTime()
	s.file, err = atomicfile.Resolve(s.input)
	if err != nil {
		return err
	}
	dir, base := filepath.Split(s.input)
	dir, err = atomicfile.Resolve(dir)
	s.given = filepath.Join(dir, base)
	return err
}

// CopyInput puts the unchanged input in the copy's place.
func (s *Session) CopyInput() error {
	in, err := os.Open(s.input)
	if err != nil {
		return err
	}
	defer in.Close()
	return s.CopyFrom(in)
}

// CopyFrom gives the copy the content and the attributes of an open file, whose position stays.
func (s *Session) CopyFrom(in *os.File) error {
	out, err := atomicfile.CreatePrivate(s.Copy)
	if err != nil {
		return err
	}
	defer out.Discard()
	if _, err := out.ReadFrom(io.NewSectionReader(in, 0, math.MaxInt64)); err != nil {
		return err
	}
	if _, err := out.Inherit(in, atomicfile.Privileged); err != nil {
		return err
	}
	return out.Commit()
}

// Try runs the command on the copy. If the command fails, the error is an *exec.ExitError.
func (s *Session) Try(ctx context.Context, streams Streams) error {
	return s.inPlace(func(w work) error { return w.command.run(ctx, streams) })
}

// Lend is Try for a caller that starts the command itself, within run.
func (s *Session) Lend(run func(bindmount.Command) error) error {
	return s.inPlace(func(w work) error {
		shell := exec.Command("/bin/sh", "-c", "--", w.command.script)
		shell.Env = append(os.Environ(), w.command.env...)
		return run(bindmount.Command{Args: shell.Args, Env: shell.Environ(), Mounts: s.mounts})
	})
}

// inPlace calls run while the command can find the copy.
func (s *Session) inPlace(run func(work) error) error {
	// Otherwise make would build again all that depends on the file.
	if err := os.Chtimes(s.Copy, time.Time{}, s.modified); err != nil {
		return err
	}
	m := newMirror(s.scratch.mirror)
	runErr := s.runWith(m, run)
	if err := m.dismantle(); err != nil {
		return err
	}
	return runErr
}

func (s *Session) runWith(m *mirror, run func(work) error) error {
	named := s.given
	command := s.command
	start := func(cmd *exec.Cmd) error { return bindmount.Start(cmd, s.mounts) }
	if s.unmountable != nil {
		if err := m.build(s.file, s.given, s.Copy); err != nil {
			return fmt.Errorf("making a place for the copy: %w", err)
		}
		named = m.of(s.given)
		start = (*exec.Cmd).Start
		if s.isProgram && !strings.Contains(command, placeholder) {
			command = redirectPaths(command, s.file, m)
		}
	}
	plain, err := m.plainPath(named, filepath.Dir(s.given))
	if err != nil {
		return fmt.Errorf("making a place for the copy: %w", err)
	}
	env := []string{fileVariable + "=" + named}
	return run(work{
		command: launch{expand(command, named, plain), slices.Concat(env, s.env), start, s.scratch.mark},
		client: func(script string) launch {
			return launch{expand(script, named, plain), env, (*exec.Cmd).Start, s.scratch.clientMark()}
		},
	})
}

// ErrNeverRan is in the error of a run that left no profile.
var ErrNeverRan = errors.New("the training command never ran the instrumented copy")

// Run runs the command, and makes sure that it succeeded and left a profile.
func (s *Session) Run(ctx context.Context, opts RunOptions) error {
	err := s.inPlace(func(w work) error {
		w.RunOptions = opts
		return w.run(ctx)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", s.input, err)
	}
	if info, err := os.Stat(s.Profile); err == nil && info.Size() > 0 {
		return nil
	}
	return fmt.Errorf("%s: %w; %s", s.input, ErrNeverRan, s.Advice())
}

// Advice says what a command must do to reach the copy.
func (s *Session) Advice() string {
	switch {
	case s.unmountable == nil && s.isProgram:
		return "write {} or the program's path where it is to start, and do not leave that to a service"
	case s.unmountable == nil:
		return "it must start a program that loads this very file"
	case s.isProgram:
		return fmt.Sprintf("write {} where the program's name goes, as the copy cannot be mounted in its place (%v)", s.unmountable)
	}
	return fmt.Sprintf("it must start a program that loads the library, and keep LD_AUDIT and LD_LIBRARY_PATH, "+
		"as the copy cannot be mounted in its place (%v)", s.unmountable)
}

// Close removes the temporary files.
func (s *Session) Close() {
	if s.scratch != nil {
		s.scratch.remove()
	}
}
