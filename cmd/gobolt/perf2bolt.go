package main

import (
	"cmp"
	"context"

	"github.com/gobolt/gobolt/rewrite"
)

// perf2boltTool is llvm-bolt with -aggregate-only, so it takes all the same flags.
func perf2boltTool() command {
	tool := llvmBoltForm()
	tool.name = "perf2bolt"
	tool.usage = "perf2bolt BINARY -p PERF.DATA -o OUT [-w YAML] [flags]"
	tool.about = `Through a link named perf2bolt, gobolt turns perf.data, or any other profile of
BINARY, into fdata or YAML. It needs no perf. llvm-bolt's flags are taken too.`
	tool.examples = `  perf record -e cpu-clock -- ./app typical-input
  perf2bolt app -ba -p perf.data -o app.fdata`
	tool.flags = tool.flags&^outputFlags | profileFlags
	tool.unlisted = rewriteFlags | dataFlags | tuningFlags | instrumentFlags | llvmBoltFlags | hintFlags
	tool.defaults.llvmBolt.aggregateOnly = true
	return tool
}

func aggregate(ctx context.Context, out console, s settings) error {
	opts, err := s.layoutOptions()
	switch {
	case err != nil:
		return err
	case len(opts.Profiles) == 0:
		return usagef("no profile given; add -p perf.data")
	case opts.Output == "":
		return usagef("no output file given; add -o OUT")
	case s.stats != "":
		return usagef("--stats describes a rewrite, and -aggregate-only makes none")
	}
	// perf2bolt pays no heed to the output's name.
	outputs := []rewrite.ProfileOutput{out.profileOutput(opts.Output, cmp.Or(s.format, rewrite.FormatFdata))}
	if path := s.llvmBolt.yamlCopy; path != "" {
		outputs = append(outputs, out.profileOutput(path, rewrite.FormatYAML))
	}
	return convertProfiles(ctx, out, opts, outputs...)
}
