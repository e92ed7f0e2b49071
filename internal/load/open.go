package load

import (
	"cmp"
	"fmt"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/parallel"
)

// Input is an open file, with the separate debug file that names its functions.
type Input struct {
	*input.File
	debug *input.File
}

// Open opens a file, and debugPath unless that is empty. An error names the file at fault.
func Open(path, debugPath string) (*Input, error) {
	f, err := input.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	in := &Input{File: f}
	if debugPath == "" {
		return in, nil
	}
	if in.debug, err = input.Open(debugPath); err == nil {
		err = in.debug.Guard(func() error { return f.TakeNames(in.debug) })
	}
	if err != nil {
		in.Close()
		return nil, fmt.Errorf("%s: %w", debugPath, err)
	}
	return in, nil
}

// CheckUnchanged returns an error that names the file, if either was written to since it was opened.
func (in *Input) CheckUnchanged() error {
	for _, f := range []*input.File{in.File, in.debug} {
		if f == nil {
			continue
		}
		if err := f.CheckUnchanged(); err != nil {
			return fmt.Errorf("%s: %w", f.Handle().Name(), err)
		}
	}
	return nil
}

// Guard runs work that reads the files. If one changes meanwhile, that is the error, whatever it led to.
func (in *Input) Guard(work func() error) error {
	err := parallel.Guard(work)
	return cmp.Or(in.CheckUnchanged(), err)
}

// Close closes both files.
func (in *Input) Close() {
	in.File.Close()
	if in.debug != nil {
		in.debug.Close()
	}
}
