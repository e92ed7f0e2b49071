package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gobolt/gobolt/tests/corpus"
)

// measureKernel takes each tool's wall time and peak memory to optimize Debian's 6.12, from the profile of
// examples/kernel/run. llvm-bolt takes only the debug vmlinux, whose DWARF both tools then drop. It refuses
// to reorder a kernel's functions, so it is asked only to reorder blocks.
func measureKernel(b *bench) ([]table, error) {
	const series = "6.12"
	dir := b.path("kernel-" + series)
	image, counts, fdata := filepath.Join(dir, "vmlinuz"), filepath.Join(dir, "kernel.profile"), filepath.Join(dir, "kernel.fdata")
	if _, err := os.Stat(counts); err != nil {
		if err := run(filepath.Join(b.corpus.Scripts, "../../examples/kernel/run"), series, dir); err != nil {
			return nil, err
		}
	}
	printed, err := corpus.Output(exec.Command(filepath.Join(b.corpus.Scripts, "../kernel/boot-debian-kernel"), series, "--dbg"))
	if err != nil {
		return nil, err
	}
	debug := strings.TrimSpace(string(printed))
	if err := run(b.path(gobolt), "profile", "merge", counts, "-o", fdata); err != nil {
		return nil, err
	}
	const shipped = "vmlinuz, beside the debug vmlinux"
	kernel := *b
	kernel.names = []string{shipped, "debug vmlinux"}
	return kernel.timeTools("optimize a kernel", b.optimizers, func(name, tool, out string) []string {
		switch {
		case tool == peer:
			return []string{corpus.LLVMBolt, debug, "-o", out, "-data=" + fdata, "-reorder-blocks=ext-tsp"}
		case name == shipped:
			return []string{b.path(gobolt), "optimize", image, "-o", out, "--data", counts}
		}
		return []string{b.path(gobolt), "optimize", debug, "-o", out, "--data", fdata, "--strip-debug"}
	})
}
