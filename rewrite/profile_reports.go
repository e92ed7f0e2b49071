package rewrite

import (
	"io"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/tool/coverage"
	"github.com/gobolt/gobolt/internal/tool/export"
)

// reportFormat is a format that other tools read, and gobolt only writes.
type reportFormat struct {
	format ProfileFormat
	// names are the patterns of the file names that stand for it.
	names []string
	// write writes the counts of one or more files.
	write func(io.Writer, []*coverage.Binary) error
	// recognize tells such a report by its first bytes, so that it may be replaced.
	recognize func(head []byte) bool
}

func reportFormats() []reportFormat {
	return []reportFormat{
		{FormatLcov, []string{"*.info", "*.lcov"}, coverage.WriteLcov, coverage.IsLcov},
		{FormatCobertura, []string{"*.xml"}, coverage.WriteCobertura, coverage.IsCobertura},
		{FormatPprof, []string{"*.pprof", "*.pb.gz"}, export.WritePprof, export.IsPprof},
		{FormatCallgrind, []string{"callgrind.out*", "*.callgrind"}, export.WriteCallgrind, export.IsCallgrind},
		{FormatDrcov, []string{"*.drcov", "drcov.*.log"}, export.WriteDrcov, export.IsDrcov},
	}
}

// report returns the output's format if that is a report's, or else nil.
func (out ProfileOutput) report() *reportFormat {
	for _, r := range reportFormats() {
		if r.format == out.statedFormat() {
			return &r
		}
	}
	return nil
}

// reportNamed returns the format that a file's name stands for, or FormatByName.
func reportNamed(path string) ProfileFormat {
	for _, r := range reportFormats() {
		for _, pattern := range r.names {
			if matches, _ := filepath.Match(pattern, filepath.Base(path)); matches {
				return r.format
			}
		}
	}
	return FormatByName
}

// writeReading writes the sum of a program's profiles to each output, which is open as the one at the same position.
func writeReading(reading *convert.Reading, debugDirs []string, outputs []ProfileOutput, opened []convert.Output) (warnings []string, err error) {
	build := sync.OnceValues(func() (*coverage.Binary, error) {
		binary, err := coverage.Build(reading, debugDirs)
		// Building warns of missing source lines, for which drcov has no use.
		if err == nil && !slices.ContainsFunc(outputs, func(out ProfileOutput) bool { return out.statedFormat() != FormatDrcov }) {
			binary.Warnings = nil
		}
		return binary, err
	})
	for i, out := range outputs {
		report := out.report()
		if report == nil {
			if err := reading.Write(opened[i]); err != nil {
				return nil, err
			}
			continue
		}
		binary, err := build()
		if err != nil {
			return nil, err
		}
		if err := reading.Input.Guard(func() error { return report.write(opened[i], []*coverage.Binary{binary}) }); err != nil {
			return nil, err
		}
		warnings = binary.Warnings
	}
	return warnings, nil
}
