package load

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/elf/debugfile"
	"github.com/gobolt/gobolt/internal/elf/gobinary"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table/kernel/vmlinuz"
)

// Input is an open file, with the separate debug file that names its functions.
type Input struct {
	*input.File
	// Debug is nil if none was named or found.
	Debug *input.File
	// Image is the bzImage that File is the kernel of, or nil.
	Image *vmlinuz.Image
}

// DebugSearch says where a file's separate debug file is.
type DebugSearch struct {
	// File is the one that the user named. Without it, one is looked for under Roots and the system's root.
	File  string
	Roots []string
}

// Open opens a file, and its debug file if it has one. An error names the file at fault.
func Open(path string, search DebugSearch) (*Input, error) {
	f, image, err := vmlinuz.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	in := &Input{File: f, Image: image}
	switch {
	case f.IsUnwrapped() && search.File != "":
		err = errors.New("has its own names, and takes no debug file; leave out " + hint.DebugFile + ", or give the unstripped file as the input")
	case f.IsUnwrapped():
	case search.File == "":
		err = f.Guard(func() error { return in.findDebug(search.Roots) })
	default:
		path = search.File
		err = in.openDebug(path)
	}
	if err == nil {
		err = f.Guard(in.findGoNames)
	}
	if err != nil {
		in.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return in, nil
}

// findGoNames leaves it to the rewrite to refuse tables that it does not know, as the other commands can do without.
func (in *Input) findGoNames() error {
	if len(in.Symbols.All) > 0 {
		return nil
	}
	if b := gobinary.Find(in.File); b != nil {
		b.LendNames()
	}
	return nil
}

func (in *Input) openDebug(path string) (err error) {
	in.Debug, err = input.Open(path)
	if err != nil {
		return err
	}
	err = in.Debug.Guard(func() error { return in.TakeNames(in.Debug) })
	in.Guides = in.Names
	return err
}

func (in *Input) findDebug(roots []string) error {
	hasSymbols := len(in.Symbols.All) > 0
	if hasSymbols && debugfile.HasDWARF(in.File) {
		return nil
	}
	in.Debug = debugfile.Find(in.File, roots)
	if in.Debug == nil || hasSymbols || len(in.Debug.Symbols.All) == 0 {
		return nil
	}
	return in.TakeNames(in.Debug)
}

// DebugPath is the name of the debug file, or empty.
func (in *Input) DebugPath() string {
	if in.Debug == nil {
		return ""
	}
	return in.Debug.Handle().Name()
}

// CheckUnchanged returns an error that names the file, if either was written to since it was opened.
func (in *Input) CheckUnchanged() error {
	for _, f := range []*input.File{in.File, in.Debug} {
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
	if in.Debug != nil {
		in.Debug.Close()
	}
}
