package main

import (
	"bufio"
	"io"
	"path/filepath"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/profile/convert"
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
	var files atomicfile.Set
	defer files.Discard()
	printed := bufio.NewWriter(stdout)
	for _, d := range destinations {
		if d.path == standardOutput {
			outputs = append(outputs, convert.Output{Writer: printed, Format: d.format})
			continue
		}
		if err := convert.CheckReplaceable(d.path); err != nil {
			return err
		}
		file, err := atomicfile.Create(d.path, 0o666)
		if err != nil {
			return err
		}
		files.Add(file)
		outputs = append(outputs, convert.Output{Writer: file, Format: d.format})
	}
	if err := write(outputs); err != nil {
		return err
	}
	if err := printed.Flush(); err != nil {
		return err
	}
	return files.Commit()
}
