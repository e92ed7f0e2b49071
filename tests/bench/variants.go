package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/tests/corpus"
)

// The variants of a program. Those with the usual flags are named for their tools.
const (
	input      = "input"
	peer       = "llvm-bolt"
	gobolt     = "gobolt"
	peerBest   = peer + "-best"
	goboltBest = gobolt + "-best"
	shuffled   = "shuffled"
	trained    = "trained"
)

var fullTraining = corpus.Workload{Input: "train", Scale: 1}

// variants lists the input, and each tool's output with its usual flags.
func (b *bench) variants() []string { return append([]string{input}, b.tools...) }

// bestVariants lists each tool's output with its best flags.
func (b *bench) bestVariants() []string {
	var best []string
	for _, tool := range b.tools {
		best = append(best, tool+"-best")
	}
	return best
}

// optimizeCommand returns the command line that makes a variant of a program from a profile, as out.
func (b *bench) optimizeCommand(name, variant, profile, out string) []string {
	command := []string{b.path(gobolt), "optimize"}
	if isPeer(variant) {
		command = []string{corpus.LLVMBolt}
	}
	return slices.Concat(command, []string{b.binary(name, input), "-o", out, "-data=" + profile}, flagsOf(name, variant))
}

// optimizeAll makes and checks the variants of every program. It drops the programs that fail from b.names.
func (b *bench) optimizeAll(variants []string) error {
	sound := make([]string, len(b.names))
	err := b.eachProgram(func(i int, name string) error {
		for _, variant := range existing(name, variants) {
			log.Printf("making %s.%s", name, variant)
			err := b.makeVariant(name, variant)
			if err == nil {
				err = b.checkResults(name, variant)
			}
			if err != nil {
				log.Printf("%s.%s failed, so no table has %[1]s", name, variant)
				return err
			}
		}
		sound[i] = name
		return nil
	})
	b.names = slices.DeleteFunc(sound, func(name string) bool { return name == "" })
	return err
}

func (b *bench) makeVariant(name, variant string) error {
	out := b.binary(name, variant)
	if err := os.RemoveAll(out); err != nil { // it may be a link into the cache
		return err
	}
	if variant == shuffled {
		return run(b.path(gobolt), "optimize", b.binary(name, input), "-o", out, "--shuffle", "1")
	}
	if !isPeer(variant) {
		return run(append(b.trainCommand(name, variant), "--stats", out+".json")...)
	}
	if err := b.makePeerProfile(name); err != nil {
		return err
	}
	flags := strings.Join(flagsOf(name, variant), " ")
	label := fmt.Sprintf("%s.%s.%08x", name, variant, crc32.ChecksumIEEE([]byte(flags)))
	kept, err := b.cached(label, func(path string) error {
		return run(b.optimizeCommand(name, variant, b.profile(name), path)...)
	}, b.binary(name, input), b.profile(name))
	if err != nil {
		return err
	}
	return os.Link(kept, out)
}

// makePeerProfile counts with llvm-bolt's instrumentation or, where that cannot run, with gobolt's.
func (b *bench) makePeerProfile(name string) error {
	return makeOnce(b.profile(name), func(path string) error {
		if peerInstruments(name) {
			return b.corpus.CountProfile(name, fullTraining.Scale, path)
		}
		counts := b.binary(name, "profile")
		if err := b.countInto(name, counts, fullTraining); err != nil {
			return err
		}
		return run(b.path(gobolt), "profile", "merge", counts, "-o", path, "--format", "fdata")
	})
}

// checkResults fails unless a variant prints what the input does on eval.
func (b *bench) checkResults(name, variant string) error {
	want, err := b.results(name, input)
	if err != nil {
		return err
	}
	got, err := b.results(name, variant)
	if err != nil {
		return err
	}
	if !bytes.Equal(got, want) {
		return fmt.Errorf("%s prints\n%s\nbut its input prints\n%s", b.binary(name, variant), got, want)
	}
	return nil
}

func (b *bench) results(name, variant string) ([]byte, error) {
	binary := b.binary(name, variant)
	kept, err := b.cached(name+".results", func(path string) error {
		out, err := b.corpus.Run(name, binary, corpus.Workload{Input: "eval", Scale: 1})
		if err != nil {
			return err
		}
		return os.WriteFile(path, out, 0o666)
	}, binary)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(kept)
}
