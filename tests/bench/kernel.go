package main

import (
	"os"
	"path/filepath"

	"github.com/gobolt/gobolt/tests/corpus"
)

// measureKernel takes each tool's wall time and peak memory to optimize the
// small kernel, without relocations, from one profile. llvm-bolt needs the
// profile: without one it emits every function, and crashes. It also refuses to
// reorder a kernel's functions, so it is asked only to reorder blocks.
func measureKernel(b *bench) ([]table, error) {
	dir := b.path("kernel")
	in, counts, profile := filepath.Join(dir, "vmlinux"), filepath.Join(dir, "vmlinux.profile"), b.profile("kernel")
	err := makeOnce(profile, func(path string) error {
		if _, err := os.Stat(counts); err != nil {
			if err := run(filepath.Join(b.corpus.Scripts, "../kernel/experiment"), dir); err != nil {
				return err
			}
		}
		return run(b.path(gobolt), "profile", "merge", counts, "-o", path)
	})
	if err != nil {
		return nil, err
	}
	kernel := *b
	kernel.names = []string{"vmlinux"}
	return kernel.timeTools("optimize a kernel", b.optimizers, func(_, tool, out string) []string {
		if tool == peer {
			return []string{corpus.LLVMBolt, in, "-o", out, "-data=" + profile, "-reorder-blocks=ext-tsp"}
		}
		return []string{b.path(gobolt), "optimize", in, "-o", out, "--data", profile}
	})
}
