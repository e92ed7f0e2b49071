package main

import (
	"cmp"
	"context"

	"github.com/gobolt/gobolt/internal/profile/convert"
)

func runMerge(ctx context.Context, out console, s settings) error {
	format, stated := s.outputFormat()
	if !stated {
		format = convert.MergesAs(s.operands)
	}
	return mergeProfiles(ctx, out, s.operands, destination{cmp.Or(s.options.Output, standardOutput), format})
}

func mergeProfiles(ctx context.Context, out console, paths []string, to destination) error {
	return writeProfiles(out.stdout, []destination{to}, func(outputs []convert.Output) error {
		warnings, err := convert.Merge(ctx, paths, outputs[0])
		if err == nil {
			out.warn(warnings...)
		}
		return err
	})
}
