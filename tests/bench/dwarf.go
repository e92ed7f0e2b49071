package main

import (
	"log"

	"github.com/gobolt/gobolt/tests/corpus"
)

// debugPython is Debian's debug build of python, linked with its DWARF.
const debugPython = "python-dbg"

// measureDWARF takes each tool's wall time and peak memory to optimize a program and update its DWARF.
func measureDWARF(b *bench) ([]table, error) {
	if err := b.corpus.Link(debugPython); err != nil {
		return nil, err
	}
	log.Printf("profiling %s", debugPython)
	const scale = 0.05 // a debug build is slow
	if err := makeOnce(b.profile(debugPython), func(path string) error { return b.corpus.CountProfile(debugPython, scale, path) }); err != nil {
		return nil, err
	}
	command := func(name, tool, out string) []string {
		return append(b.optimizeCommand(name, tool, b.profile(name), out), "-update-debug-sections")
	}
	for _, tool := range b.tools {
		out := b.binary(debugPython, tool)
		if err := run(command(debugPython, tool, out)...); err != nil {
			return nil, err
		}
		if _, err := b.corpus.Run(debugPython, out, corpus.Workload{Input: "eval", Scale: scale}); err != nil {
			return nil, err
		}
	}
	only := *b
	only.names = []string{debugPython}
	return only.timeTools("optimize with DWARF", b.optimizers, command)
}
