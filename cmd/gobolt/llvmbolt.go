package main

import (
	"context"

	"github.com/gobolt/gobolt/rewrite"
)

// llvmBoltForm is what runs when the first argument names no command.
func llvmBoltForm() command {
	return command{
		name:  "llvm-bolt",
		usage: "gobolt IN -o OUT [-data=PROFILE] [flags]",
		about: `Without a command, gobolt takes llvm-bolt's command line, with llvm-bolt's
defaults: nothing is reordered or split unless a flag asks for it, and -lite is
on. With no profile, all functions move.`,
		examples: `  gobolt app -o app.inst -instrument -instrumentation-file=$PWD/app.fdata
  gobolt app -o app.opt -data=app.fdata -reorder-blocks=ext-tsp \
      -reorder-functions=cdsort -split-functions -split-all-cold -split-eh`,
		flags: rewriteFlags | outputFlags | namesFlags | dataFlags | samplingFlags | tuningFlags | instrumentFlags | llvmBoltFlags,
		defaults: settings{
			options: rewrite.Options{BlockOrder: rewrite.BlocksAsInput, FunctionOrder: rewrite.FunctionsAsInput, KeepPLTCalls: true},
			lite:    true,
		},
		run: runLLVMBolt,
	}
}

func runLLVMBolt(ctx context.Context, out console, s settings) error {
	if s.instrument {
		if len(s.options.Profiles) > 0 {
			out.warn("-data has no effect with -instrument")
		}
		return runInstrument(ctx, out, s)
	}
	if s.instrumentation.ProfileFile != "" || s.instrumentation.AppendPID {
		out.warn("the instrumentation flags have no effect without -instrument")
	}
	opts, err := llvmBoltOptions(s)
	if err != nil {
		return err
	}
	return report(out, opts.Output, s.stats, func() (*rewrite.Result, error) { return optimize(ctx, out, opts) })
}

func llvmBoltOptions(s settings) (rewrite.Options, error) {
	s.lite = s.lite && len(s.options.Profiles) > 0
	return s.rewriteOptions()
}
