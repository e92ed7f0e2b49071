package rewrite

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/tool/report"
)

// beginReport opens the report's file, so that a bad path fails before any work is done.
func (j *job) beginReport(opts *Options) (*atomicfile.File, error) {
	if opts.Report == "" {
		return nil, nil
	}
	if err := opts.checkReport(); err != nil {
		return nil, err
	}
	file, err := atomicfile.Create(opts.Report, 0o666)
	if err != nil {
		return nil, err
	}
	j.staged.Add(file)
	return file, nil
}

// checkReportAhead returns the error that beginReport would, so that a bad path is found before a workload runs.
func (opts *Options) checkReportAhead() error {
	if opts.Report == "" {
		return nil
	}
	return cmp.Or(opts.checkReport(), atomicfile.CheckWritable(opts.Report))
}

// checkReport keeps the report from replacing a file that is not one.
func (opts *Options) checkReport() error {
	for _, path := range append([]string{opts.Input, opts.Output, debugPath(opts.Input, opts.debugSearch()), opts.SampledFile}, opts.Profiles...) {
		if atomicfile.Overwrites(opts.Report, path) {
			return fmt.Errorf("%s: the report would overwrite %s; name another file", opts.Report, path)
		}
	}
	return report.CheckReplaceable(opts.Report)
}

// writeReport writes the report, if one was asked for. It is put in place with the output.
func (o *optimizing) writeReport(done layout, warnings []string) error {
	if o.report == nil {
		return nil
	}
	page, err := report.Layouts{Before: o.before, After: o.after}.Describe(o.pool, done.program, done.moves, done.m, o.fit.matched)
	if err != nil {
		return err
	}
	page.Input, page.Output = filepath.Base(o.input), filepath.Base(o.output.Name())
	// The page's cures are worded for the command too.
	page.Warnings = append(page.Warnings, hint.EachForCommand(warnings)...)
	return page.Write(o.report)
}
