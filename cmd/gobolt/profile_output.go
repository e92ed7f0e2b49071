package main

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/convert"
	"github.com/gobolt/gobolt/internal/countfile"
)

var profileFormats = []choice[convert.Format]{
	{"fdata", convert.Fdata},
	{"yaml", convert.YAML},
	{"gobolt", convert.Gobolt},
}

var formatOfExtension = map[string]convert.Format{
	".fdata":   convert.Fdata,
	".yaml":    convert.YAML,
	".yml":     convert.YAML,
	".profile": convert.Gobolt,
}

func setFormat(format **convert.Format) func(string) error {
	return func(value string) error {
		*format = new(convert.Format)
		return setChoice(*format, profileFormats)(value)
	}
}

// outputFormat is the format that --format asks for, or else the output's name.
func (s settings) outputFormat() (format convert.Format, stated bool) {
	if s.format != nil {
		return *s.format, true
	}
	format, stated = formatOfExtension[filepath.Ext(s.options.Output)]
	return format, stated
}

// destination is a profile to write. Its path may be standardOutput.
type destination struct {
	path   string
	format convert.Format
}

// writeProfiles gives write an output for each destination. No file changes unless write succeeds.
func writeProfiles(stdout io.Writer, destinations []destination, write func([]convert.Output) error) error {
	var outputs []convert.Output
	var commits []func() error
	for _, d := range destinations {
		if d.path == standardOutput {
			w := bufio.NewWriter(stdout)
			outputs, commits = append(outputs, convert.Output{Writer: w, Format: d.format}), append(commits, w.Flush)
			continue
		}
		if countfile.IsAt(d.path) {
			return fmt.Errorf("writing %s would replace a file that an instrumented program counts into; choose another name", d.path)
		}
		file, err := atomicfile.Create(d.path, 0o644)
		if err != nil {
			return err
		}
		defer file.Discard()
		outputs, commits = append(outputs, convert.Output{Writer: file, Format: d.format}), append(commits, file.Commit)
	}
	err := write(outputs)
	for _, commit := range commits {
		if err == nil {
			err = commit()
		}
	}
	return err
}
