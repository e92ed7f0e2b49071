package train

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gobolt/gobolt/internal/tool/bindmount"
	"github.com/gobolt/gobolt/internal/tool/execwatch"
	"github.com/gobolt/gobolt/internal/tool/replay"
)

// Group is the temporary files for running commands on copies of many files. That takes a mount namespace.
type Group struct {
	scratch *scratch
	places  int
}

// Copy is a file that is to stand in for another.
type Copy struct{ Path, Original string }

// NewGroup returns an error if one of the shell commands could not run on copies. Close removes the group.
func NewGroup(commands ...string) (*Group, error) {
	for _, command := range commands {
		if command == "" {
			continue
		}
		if err := checkMounting("/bin/sh", command); err != nil {
			return nil, fmt.Errorf("cannot put copies in the place of the files (%w); run as root or where user namespaces are allowed, or take one file at a time", err)
		}
	}
	s, err := newScratch(false)
	if err != nil {
		return nil, err
	}
	return &Group{scratch: s}, nil
}

// Close removes the temporary files.
func (g *Group) Close() { g.scratch.remove() }

// NewPath returns a name for a temporary file that only this user can read.
func (g *Group) NewPath() string {
	g.places++
	return filepath.Join(g.scratch.private, strconv.Itoa(g.places))
}

// NewProfile makes an empty file for a copy to count into.
func (g *Group) NewProfile() (string, error) { return g.scratch.newProfile() }

// NewReplay returns a standard input for several runs. What it records lies with the group's files.
func (g *Group) NewReplay(source io.Reader) (*replay.Input, error) {
	return replay.New(source, g.scratch.private)
}

// Discover runs a workload on the original files, and returns those whose code it mapped.
func (g *Group) Discover(ctx context.Context, command string, opts RunOptions) (execwatch.Seen, error) {
	var watcher execwatch.Watcher
	err := g.work(command, watcher.Start, opts).run(ctx)
	return watcher.Stop(), err
}

// Run runs a workload with the copies in the originals' places.
func (g *Group) Run(ctx context.Context, command string, copies []Copy, opts RunOptions) error {
	start, err := amongCopies(copies)
	if err != nil {
		return err
	}
	return g.work(command, start, opts).run(ctx)
}

// Try runs a test with the copies in the originals' places. If it fails, the error is an *exec.ExitError.
func (g *Group) Try(ctx context.Context, command string, copies []Copy, streams Streams) error {
	start, err := amongCopies(copies)
	if err != nil {
		return err
	}
	return launch{script: command, start: start, mark: g.scratch.mark}.run(ctx, streams)
}

func (g *Group) work(command string, start func(*exec.Cmd) error, opts RunOptions) work {
	client := func(script string) launch {
		return launch{script: script, start: (*exec.Cmd).Start, mark: g.scratch.clientMark()}
	}
	return work{opts, launch{script: command, start: start, mark: g.scratch.mark}, client}
}

func amongCopies(copies []Copy) (start func(*exec.Cmd) error, err error) {
	var mounts []bindmount.Mount
	for _, c := range copies {
		if err := c.KeepTime(); err != nil {
			return nil, err
		}
		mounts = append(mounts, c.mounts()...)
	}
	return func(cmd *exec.Cmd) error { return bindmount.Start(cmd, mounts) }, nil
}

// mounts put the copy under each name of the original.
func (c Copy) mounts() (mounts []bindmount.Mount) {
	for _, name := range HardLinks(c.Original) {
		mounts = append(mounts, bindmount.Mount{Source: c.Path, Target: name})
	}
	return mounts
}

// KeepTime gives the copy the original's time. Otherwise make would build again all that depends on the file.
func (c Copy) KeepTime() error {
	info, err := os.Stat(c.Original)
	if err != nil {
		return err
	}
	return os.Chtimes(c.Path, time.Time{}, info.ModTime())
}

// Now returns a time that is before that of any later change to a file, and not before that of an earlier one.
func Now() time.Time {
	// Files get their times from a clock that lags by up to one tick.
	const tick = 20 * time.Millisecond
	defer time.Sleep(tick)
	return time.Now()
}
