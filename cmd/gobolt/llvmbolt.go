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
		examples: `  gobolt app -o app.opt -data=app.fdata -reorder-blocks=ext-tsp \
      -reorder-functions=cdsort -split-functions -split-all-cold -split-eh`,
		flags: rewriteFlags | tuningFlags,
		defaults: settings{
			options: rewrite.Options{BlockOrder: rewrite.BlocksAsInput, FunctionOrder: rewrite.FunctionsAsInput, KeepPLTCalls: true},
			lite:    true,
		},
		run: runLLVMBolt,
	}
}

func runLLVMBolt(ctx context.Context, out console, s settings) error {
	opts, err := llvmBoltOptions(s)
	if err != nil {
		return err
	}
	return rewriteAndReport(ctx, out, opts, s.stats)
}

func llvmBoltOptions(s settings) (rewrite.Options, error) {
	s.lite = s.lite && len(s.options.Profiles) > 0
	return s.rewriteOptions()
}
