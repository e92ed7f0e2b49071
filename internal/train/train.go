// Package train runs a user's command on an instrumented copy of a file, in the original's stead.
package train

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/hook"
	"github.com/gobolt/gobolt/internal/isa/machines"
)

// Session is the temporary files of one training run.
type Session struct {
	// Copy is where the caller puts the instrumented file, which must count into Profile.
	Copy, Profile string

	input, command string
	unused         string // the error for a command that lacks {}
	isProgram      bool
	root           string
	// named leads to Copy and has the input's base name. plain leads there too, and needs no quoting.
	named, plain string
	env          []string
}

// Prepare makes a place for an instrumented copy of input. Close removes it.
func Prepare(input, command string) (*Session, error) {
	return open(&Session{input: input, command: command,
		unused: "the training command would never run the instrumented program; write {} where the program's name goes"})
}

func open(s *Session) (*Session, error) {
	if err := s.prepare(); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", s.input, err)
	}
	return s, nil
}

func (s *Session) prepare() error {
	f, err := elffile.Open(s.input)
	if err != nil {
		return err
	}
	defer f.Close()
	arch, err := machines.For(f)
	if err != nil {
		return err
	}
	if s.isProgram = hook.IsProgram(f); s.isProgram && !strings.Contains(s.command, placeholder) {
		return errors.New(s.unused)
	}
	if s.root, err = makeRoot(); err != nil {
		return err
	}
	s.Profile = filepath.Join(s.root, "profile")
	if err := s.placeCopy(); err != nil {
		return fmt.Errorf("making a place for a copy: %w", err)
	}
	s.env = []string{fileVariable + "=" + s.named}
	if s.isProgram {
		return nil
	}
	return s.redirectLoader(f, arch, s.input)
}

// makeRoot makes a temporary folder that has a plain path and allows programs to run.
func makeRoot() (string, error) {
	for _, dir := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		var mount unix.Statfs_t
		dir, err := resolve(dir)
		if err != nil || !isPlain(dir) || unix.Statfs(dir, &mount) != nil || mount.Flags&unix.ST_NOEXEC != 0 {
			continue
		}
		if root, err := os.MkdirTemp(dir, "gobolt-train-"); err == nil {
			return root, nil
		}
	}
	return "", errors.New("no temporary folder can hold a copy; " +
		"set TMPDIR to a writable one that allows programs to run, and whose path needs no quoting")
}

// resolve returns an absolute path without symbolic links.
func resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + "/" + path // Join would take ".." before the links
	}
	return filepath.EvalSymlinks(path)
}

func (s *Session) placeCopy() error {
	file, err := resolve(s.input)
	if err != nil {
		return err
	}
	dir, base := filepath.Split(s.input)
	if dir, err = resolve(dir); err != nil {
		return err
	}
	m, given := mirror{root: filepath.Join(s.root, "root"), hidden: s.root}, filepath.Join(dir, base)
	if err := m.build(file, given); err != nil {
		return err
	}
	s.Copy, s.named, s.plain = m.of(file), m.of(given), m.of(given)
	if isPlain(s.plain) {
		return nil
	}
	here := filepath.Join(s.root, "here")
	s.plain = filepath.Join(here, base)
	if err := os.Symlink(m.of(dir), here); err != nil || isPlain(base) {
		return err
	}
	for s.plain = strings.Map(plainRune, s.plain); ; s.plain += "_" {
		if err := os.Symlink(s.Copy, s.plain); !errors.Is(err, os.ErrExist) {
			return err
		}
	}
}

// Run runs the command, and makes sure that it succeeded and left a profile.
func (s *Session) Run(ctx context.Context, streams Streams) error {
	if err := s.Try(ctx, streams); err != nil {
		return fmt.Errorf("%s: the training command failed: %w", s.input, err)
	}
	if _, err := os.Stat(s.Profile); err == nil {
		return nil
	}
	if s.isProgram {
		return fmt.Errorf("%s: the training command never ran the instrumented program, which {} stands for", s.input)
	}
	return fmt.Errorf("%s: the training command never ran the instrumented library; "+
		"it must start a program that loads the library, and keep LD_AUDIT and LD_LIBRARY_PATH", s.input)
}

// Close removes the temporary files.
func (s *Session) Close() {
	if s.root != "" {
		os.RemoveAll(s.root)
	}
}
