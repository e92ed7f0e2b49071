package load

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/elffile"
)

// Input is an open file, with the separate debug file that names its functions.
type Input struct {
	*elffile.File
	debug *elffile.File
}

// Open opens a file, and debugPath unless that is empty. An error names the file at fault.
func Open(path, debugPath string) (*Input, error) {
	f, err := elffile.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	in := &Input{File: f}
	if debugPath == "" {
		return in, nil
	}
	if in.debug, err = elffile.Open(debugPath); err == nil {
		err = f.TakeNames(in.debug)
	}
	if err != nil {
		in.Close()
		return nil, fmt.Errorf("%s: %w", debugPath, err)
	}
	return in, nil
}

// Close closes both files.
func (in *Input) Close() {
	if in.File.Close(); in.debug != nil {
		in.debug.Close()
	}
}
