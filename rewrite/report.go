package rewrite

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/counts"
	"github.com/gobolt/gobolt/internal/metrics"
	"github.com/gobolt/gobolt/internal/report"
)

// pendingReport is the page that Options.Report asks for. Without its file, the steps below do nothing.
type pendingReport struct {
	file     *atomicfile.File
	layouts  report.Layouts
	attached *counts.Attached
}

// beginReport opens the report's file, so that a bad path fails before any work is done.
func (j *job) beginReport(opts *Options) (err error) {
	if opts.Report == "" {
		return nil
	}
	for _, path := range append([]string{opts.Input, opts.Output, opts.DebugFile, opts.SampledFile}, opts.Profiles...) {
		if atomicfile.Overwrites(opts.Report, path) {
			return fmt.Errorf("%s: the report would overwrite %s; name another file", opts.Report, path)
		}
	}
	if err := report.CheckReplaceable(opts.Report); err != nil {
		return err
	}
	if j.report.file, err = atomicfile.Create(opts.Report, 0o666); err != nil {
		return err
	}
	j.staged.Add(j.report.file)
	return nil
}

// planReport keeps what the report needs of both layouts.
func (j *job) planReport(before, after metrics.Prediction, attached *counts.Attached) {
	if j.report.file != nil {
		j.report.layouts, j.report.attached = report.Layouts{Before: before, After: after}, attached
	}
}

// finishReport writes the report, which is put in place with the output.
func (j *job) finishReport(m *addrmap.Map, warnings []string) error {
	r := &j.report
	if r.file == nil {
		return nil
	}
	var matched float64
	if r.attached.Matched > 0 {
		matched = r.attached.Matched / r.attached.Total
	}
	page, err := r.layouts.Describe(j.pool, j.program, m, matched)
	if err != nil {
		return err
	}
	page.Input, page.Output = filepath.Base(j.input), filepath.Base(j.output.Name())
	page.Warnings = slices.Concat(r.attached.Warnings, warnings)
	return page.Write(r.file)
}
