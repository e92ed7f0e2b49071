package rewrite

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile/convert"
)

// ProfileFormat is a way to write a profile. The format of one that is read is told by its content.
type ProfileFormat int

// The formats.
const (
	FormatByName    ProfileFormat = iota // by the name of the file, such as .fdata, .yaml, .profile or .info
	FormatFdata                          // llvm-bolt's text
	FormatYAML                           // llvm-bolt's YAML
	FormatGobolt                         // what instrumented programs count into
	FormatLcov                           // a tracefile, for genhtml
	FormatCobertura                      // XML, for CI services
	FormatPprof                          // for go tool pprof
	FormatCallgrind                      // for callgrind_annotate and KCachegrind
	FormatDrcov                          // the blocks that ran
)

// ProfileOutput is where a profile goes: to Writer if that is set, or else to the file at Path.
// A file is written atomically, and replaces nothing but another profile, or a report of the same format.
type ProfileOutput struct {
	Path   string
	Writer io.Writer
	Format ProfileFormat
}

// Check returns an error if the file could not be written, or is not a profile. It changes nothing.
func (out ProfileOutput) Check() error {
	if out.Writer != nil {
		return nil
	}
	if err := out.checkReplaceable(); err != nil {
		return err
	}
	return atomicfile.CheckWritable(out.Path)
}

func (out ProfileOutput) checkReplaceable() error {
	if out.Path == "" {
		return errors.New("a profile's output needs a path or a writer")
	}
	if report := out.report(); report != nil {
		return atomicfile.CheckReplaceable(out.Path, report.recognize, "a file that is not a report of the same format")
	}
	return convert.CheckReplaceable(out.Path)
}

func (out ProfileOutput) overwrites(path string) bool {
	return out.Writer == nil && atomicfile.Overwrites(out.Path, path)
}

// statedFormat is FormatByName if neither Format nor the name tells the format.
func (out ProfileOutput) statedFormat() ProfileFormat {
	if out.Format != FormatByName {
		return out.Format
	}
	switch filepath.Ext(out.Path) {
	case ".fdata":
		return FormatFdata
	case ".yaml", ".yml":
		return FormatYAML
	case ".profile":
		return FormatGobolt
	}
	return reportNamed(out.Path)
}

func (f ProfileFormat) internal() (convert.Format, error) {
	switch f {
	case FormatByName, FormatFdata:
		return convert.Fdata, nil
	case FormatYAML:
		return convert.YAML, nil
	case FormatGobolt:
		return convert.Gobolt, nil
	}
	return 0, fmt.Errorf("there is no profile format %d", f)
}

// writeProfiles opens the outputs for write. No file changes unless write succeeds.
func writeProfiles(outputs []ProfileOutput, write func([]convert.Output) error) error {
	return writeProfilesWith(new(atomicfile.Set), outputs, write)
}

// writeProfilesWith puts further files in place together with the outputs. write may add to them.
func writeProfilesWith(files *atomicfile.Set, outputs []ProfileOutput, write func([]convert.Output) error) error {
	var opened []convert.Output
	var buffers []*bufio.Writer
	defer files.Discard()
	for _, out := range outputs {
		format, err := out.statedFormat().internal()
		if err != nil && out.report() == nil {
			return err
		}
		if out.Writer != nil {
			buffer := bufio.NewWriter(out.Writer)
			buffers = append(buffers, buffer)
			opened = append(opened, convert.Output{Writer: buffer, Format: format})
			continue
		}
		if err := out.checkReplaceable(); err != nil {
			return err
		}
		file, err := atomicfile.Create(out.Path, 0o666)
		if err != nil {
			return err
		}
		files.Add(file)
		opened = append(opened, convert.Output{Writer: file, Format: format})
	}
	if err := parallel.Guard(func() error { return write(opened) }); err != nil {
		return err
	}
	for _, buffer := range buffers {
		if err := buffer.Flush(); err != nil {
			return err
		}
	}
	return files.Commit()
}
