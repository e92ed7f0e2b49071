package main

import (
	"cmp"
	"debug/elf"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/gobolt/gobolt/tests/corpus"
)

func installedBinaries() ([]string, error) {
	list, err := corpus.Output(exec.Command("dpkg-query", "--show", "--showformat", "${db-fsys:Files}"))
	if err != nil {
		return nil, err
	}
	var paths []string
	for line := range strings.Lines(string(list)) {
		paths = append(paths, strings.TrimSpace(line))
	}
	return binariesAmong(paths), nil
}

// binariesAmong picks the programs and libraries, each under one name, smallest first.
func binariesAmong(paths []string) []string {
	seen, sizes := map[[2]uint64]bool{}, map[string]int64{}
	var binaries []string
	for _, path := range paths {
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() { // dpkg also lists what it was told not to unpack
			continue
		}
		stat := info.Sys().(*syscall.Stat_t)
		identity := [2]uint64{uint64(stat.Dev), stat.Ino}
		if !seen[identity] && isBinary(path) {
			binaries = append(binaries, path)
			seen[identity], sizes[path] = true, info.Size()
		}
	}
	slices.SortStableFunc(binaries, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	return binaries
}

func isBinary(path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	// Separate debug information has a program's headers, but not its code.
	text := f.Section(".text")
	return f.Machine == elf.EM_X86_64 && (f.Type == elf.ET_EXEC || f.Type == elf.ET_DYN) && (text == nil || text.Type != elf.SHT_NOBITS)
}
