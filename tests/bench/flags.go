package main

import "slices"

// goboltBestFlags are the flags beyond the defaults that give the fastest output.
var goboltBestFlags = []string{
	"--hugify",
	"--bind-self",
}

// peerUsualFlags are those that clang's own build gives llvm-bolt.
var peerUsualFlags = []string{"-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-split-all-cold", "-split-eh"}

// peerBestFlags are added to the usual ones.
var peerBestFlags = []string{"-hugify", "-icf=all", "-split-strategy=cdsplit", "-plt=hot"}

// peerBrokenFlags lists, by program, the best flags with which llvm-bolt fails. -hugify crashes it on a
// shared library, and it refuses -plt for a file that has neither DT_FLAGS nor DT_FLAGS_1.
var peerBrokenFlags = map[string][]string{
	"libcrypto": {"-hugify"},
	"python":    {"-plt=hot"},
	"libpython": {"-hugify", "-plt=hot"},
}

// flagsOf returns the tuning flags that make a variant of a program.
func flagsOf(name, variant string) []string {
	switch variant {
	case goboltBest:
		return goboltBestFlags
	case peer:
		return peerUsualFlags
	case peerBest:
		return slices.DeleteFunc(slices.Concat(peerUsualFlags, peerBestFlags), func(flag string) bool {
			return slices.Contains(peerBrokenFlags[name], flag)
		})
	}
	return nil
}
