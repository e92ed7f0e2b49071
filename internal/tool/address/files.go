package address

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/debugfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/srcline"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/load"
)

// open reads the map, and finds the original and the lines.
func (mp *mapper) open() error {
	m, id, err := note.Read(mp.output.File)
	if errors.Is(err, note.ErrMissing) && mp.output.Debug != nil {
		m, id, err = note.Read(mp.output.Debug)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", mp.Output, err)
	}
	mp.m = m
	if mp.Original == "" {
		mp.findOriginal(id)
	} else {
		mp.original, err = mp.openOriginal(mp.Original, id)
		if err != nil {
			return err
		}
	}
	// The original's lines are the compiler's own, so they come first.
	mp.linesAreOld = mp.readLines(mp.original)
	if !mp.linesAreOld && !mp.readLines(mp.output) {
		mp.warnings = append(mp.warnings, "no source lines were found; install the debug file of the output or of the original, and name the original with "+hint.Original)
	}
	return nil
}

func (mp *mapper) openOriginal(path string, id note.ID) (*load.Input, error) {
	in, err := load.Open(path, load.DebugSearch{Roots: mp.Debug.Roots})
	if err != nil {
		return nil, err
	}
	if note.Identify(in.File) != id {
		in.Close()
		return nil, fmt.Errorf("%s: is not the file that %s was made from", path, mp.Output)
	}
	return in, nil
}

// findOriginal looks for /usr/lib/x.so if the output is DIR/usr/lib/x.so.
func (mp *mapper) findOriginal(id note.ID) {
	path, err := filepath.Abs(mp.Output)
	if err != nil {
		return
	}
	for i := 1; i < len(path) && mp.original == nil; i++ {
		if path[i] != filepath.Separator {
			continue
		}
		if info, err := os.Stat(path[i:]); err == nil && info.Mode().IsRegular() {
			mp.original, _ = mp.openOriginal(path[i:], id) // any other file is passed over
		}
	}
}

// readLines reports whether a file, which may be nil, has lines that can be read.
func (mp *mapper) readLines(in *load.Input) bool {
	if in == nil {
		return false
	}
	mp.readDWARF(in)
	mp.lines = srcline.WithGo(mp.lines, in.File)
	return mp.lines != nil
}

// readDWARF takes that of the file, or else of its debug file.
func (mp *mapper) readDWARF(in *load.Input) {
	for _, f := range []*input.File{in.File, in.Debug} {
		if f == nil || !debugfile.HasDWARF(f) {
			continue
		}
		alt := debugfile.FindAlt(f, mp.Debug.Roots)
		err := f.Guard(func() (err error) {
			mp.lines, err = srcline.Read(f, alt)
			return err
		})
		if alt != nil {
			alt.Close()
		}
		if err == nil {
			return
		}
		mp.lines = nil
		mp.warnings = append(mp.warnings, fmt.Sprintf("%s: its DWARF cannot be read: %v", f.Handle().Name(), err))
	}
}

func (mp *mapper) close() {
	mp.output.Close()
	if mp.original != nil {
		mp.original.Close()
	}
}
