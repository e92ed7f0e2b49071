package rewrite

import (
	"debug/elf"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"path/filepath"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/elf/debugfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/table"
)

// debugOutput is the separate debug file that is written with the output.
type debugOutput struct {
	table.DebugFile
	// path is empty until it is known, if the file goes under root.
	path, root string
	link       *output.Section
}

// beginDebugOutput settles whether a debug file is written, so that a bad request fails before any work is done.
func (j *job) beginDebugOutput(opts *Options) error {
	old := j.opened.Debug
	hasDWARF := debugfile.HasDWARF(j.file) || old != nil && debugfile.HasDWARF(old)
	switch {
	case opts.DebugOut != "" && opts.DebugOutDir != "":
		return errors.New("name either a debug file to write or a folder for it, not both")
	case opts.DebugOut == "" && (opts.DebugOutDir == "" || !hasDWARF && old == nil):
		return nil
	case j.opened.Image != nil:
		return j.aboutInput(errors.New("is a bzImage, which has no debug information; leave out " + hint.DebugOut))
	case !hasDWARF && old == nil && len(j.file.Symbols.All) == 0:
		return j.aboutInput(errors.New("has no debug information for " + hint.DebugOut + ", and no debug file was found; install that, or name it with " + hint.DebugFile))
	case !hasDWARF:
		j.warnings = append(j.warnings, "the debug file has symbols but no source lines, as the input has no DWARF")
	}
	j.debug = &debugOutput{DebugFile: table.DebugFile{Old: old, Roots: opts.DebugDirs}, path: opts.DebugOut, root: opts.DebugOutDir}
	if opts.DebugOut == "" {
		return nil
	}
	return j.checkNotRead(opts.DebugOut)
}

// linkDebugOutput names the debug file in the output, which has its build-id by now. The checksum follows later.
func (j *job) linkDebugOutput(out *table.Output) error {
	d := j.debug
	if note, section := j.file.BuildID(); d.path == "" && len(note.Desc) > 0 {
		d.path = debugfile.BuildIDPath(d.root, out.Of(section).Data[note.DescOffset:][:len(note.Desc)])
	}
	if d.path == "" {
		whole, err := filepath.Abs(j.output.Name())
		if err != nil {
			return err
		}
		d.path = filepath.Join(d.root, whole+".debug")
	}
	d.link = &output.Section{Name: debugfile.LinkSection, Type: elf.SHT_PROGBITS, Align: 4, Data: debugfile.Link(filepath.Base(d.path), 0)}
	out.Add(d.link)
	return nil
}

// stageDebugOutput makes the debug file from the written output, and gives the output its checksum.
func (j *job) stageDebugOutput() error {
	d := j.debug
	if err := j.checkNotRead(d.path); err != nil {
		return err
	}
	// No more people may read it than could read what it is made from.
	perm := j.file.Mode & 0o666
	if d.Old != nil {
		perm &= d.Old.Mode | 0o600
	}
	file, err := j.staged.Create(d.path, perm)
	if err != nil {
		return err
	}
	if err := j.readOutput(func(written *input.File) error { return emit.WriteDebugFile(written, d.Sections, file) }); err != nil {
		return fmt.Errorf("cannot write %s: %w", d.path, err)
	}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, math.MaxInt64)); err != nil {
		return err
	}
	_, err = j.output.WriteAt(debugfile.Link(filepath.Base(d.path), sum.Sum32()), int64(d.link.Offset))
	return err
}
