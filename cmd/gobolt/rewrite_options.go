package main

import (
	"strconv"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/rewrite"
)

// rewriteOptions checks and completes the options that the flags have set.
func (s settings) rewriteOptions() (rewrite.Options, error) {
	opts, err := s.layoutOptions()
	if err != nil {
		return opts, err
	}
	return opts, checkDestinations(opts, s.stats)
}

// layoutOptions is rewriteOptions for a command that has no output.
func (s settings) layoutOptions() (rewrite.Options, error) {
	if err := checkOneInput(s.operands); err != nil {
		return s.options, err
	}
	s.options.Input = s.operands[0]
	return s.tunedOptions()
}

// tunedOptions is layoutOptions without an input.
func (s settings) tunedOptions() (rewrite.Options, error) {
	opts := s.options
	switch {
	case !s.splitFunctions:
		opts.Splitting = rewrite.SplitNothing
	case !s.splitAllCold:
		opts.Splitting = rewrite.SplitColdTail
	}
	opts.KeepLandingPads = !s.splitEH
	opts.MoveAll = !s.lite
	switch {
	case s.has("function-order") && !s.has("reorder-functions"):
		opts.FunctionOrder = rewrite.FunctionsAsListed
	case opts.FunctionOrder == rewrite.FunctionsAsListed && !s.has("function-order"):
		return opts, usagef("--reorder-functions=user needs the list; add --function-order FILE")
	}
	for _, list := range s.lists {
		for _, output := range []string{opts.Output, opts.Report, opts.DebugOut, s.stats, s.llvmBolt.yamlCopy, s.instrumentation.ProfileFile} {
			if output != "" && output != standardOutput && atomicfile.Overwrites(output, list) {
				return opts, usagef("writing %s would overwrite the list of functions %s", output, list)
			}
		}
	}
	return opts, s.checkWorkload()
}

func checkOneInput(operands []string) error {
	if len(operands) == 0 {
		return usagef("no input file given; see 'gobolt help'")
	}
	if len(operands) == 1 {
		return nil
	}
	hint := ""
	for _, operand := range operands {
		if _, err := strconv.ParseBool(operand); err == nil {
			hint = "; a boolean flag takes its value after =, as in --lite=0"
		}
	}
	return usagef("one input file is allowed, but got %q and %q%s", operands[0], operands[1], hint)
}

// checkDestinations refuses to write over a file that the command line needs.
func checkDestinations(opts rewrite.Options, stats string) error {
	switch opts.Output {
	case "":
		return usagef("no output file given; add -o OUT")
	case standardOutput:
		return usagef("-o needs a file name; for standard output use -o /dev/stdout")
	}
	statsOverwrite := func(path string) bool {
		return stats != standardOutput && atomicfile.Overwrites(stats, path)
	}
	if statsOverwrite(opts.Input) {
		return usagef("--stats %s would overwrite the input", stats)
	}
	if statsOverwrite(opts.Output) {
		return usagef("--stats %s would overwrite the output", stats)
	}
	if opts.DebugFile != "" && statsOverwrite(opts.DebugFile) {
		return usagef("--stats %s would overwrite the debug file", stats)
	}
	if opts.DebugFile != "" && atomicfile.Overwrites(opts.Output, opts.DebugFile) {
		return usagef("-o %s would overwrite the debug file", opts.Output)
	}
	if opts.DebugOut == standardOutput {
		return usagef("--debug-out needs the name of a file or a folder")
	}
	if opts.SampledFile != "" && statsOverwrite(opts.SampledFile) {
		return usagef("--stats %s would overwrite the sampled file", stats)
	}
	for _, profile := range opts.Profiles {
		if statsOverwrite(profile) {
			return usagef("--stats %s would overwrite a profile", stats)
		}
		if atomicfile.Overwrites(opts.Output, profile) {
			return usagef("-o %s would overwrite a profile", opts.Output)
		}
	}
	return checkReport(opts, stats)
}

// checkReport finds a bad --report before any training is done.
func checkReport(opts rewrite.Options, stats string) error {
	switch opts.Report {
	case "":
		return nil
	case standardOutput:
		return usagef("--report needs a file name; for standard output use --report /dev/stdout")
	}
	for _, path := range append([]string{opts.Input, opts.Output, opts.DebugFile, opts.SampledFile, stats}, opts.Profiles...) {
		if atomicfile.Overwrites(opts.Report, path) {
			return usagef("--report %s would overwrite %s", opts.Report, path)
		}
	}
	return nil
}
