package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/tests/corpus"
)

// The variants of a program. The two optimized ones are named for their tools.
const (
	input    = "input"
	peer     = "llvm-bolt"
	gobolt   = "gobolt"
	shuffled = "shuffled"
	trained  = "trained"
)

// bench is one run of the benchmark.
type bench struct {
	dir          string
	names, tools []string
	runs, rounds int
	corpus       corpus.Corpus
	// outPrefix keeps the outputs of a second corpus apart.
	outPrefix string
}

// variants lists the binaries that are measured for each program.
func (b *bench) variants() []string { return append([]string{input}, b.tools...) }

func (b *bench) path(parts ...string) string { return filepath.Join(b.dir, filepath.Join(parts...)) }

func (b *bench) profile(name string) string { return b.path("profiles", b.outPrefix+name+".fdata") }

func (b *bench) binary(name, variant string) string {
	if variant == input {
		return b.corpus.Path(name)
	}
	return b.path("out", b.outPrefix+name+"."+variant)
}

// command returns the command line that makes a variant of a program as out.
func (b *bench) command(name, variant, out string) []string {
	in := b.binary(name, input)
	switch variant {
	case peer:
		return []string{corpus.LLVMBolt, in, "-o", out, "-data=" + b.profile(name), "-reorder-blocks=ext-tsp",
			"-reorder-functions=cdsort", "-split-functions", "-split-all-cold", "-split-eh"}
	case shuffled:
		return []string{b.path(gobolt), "optimize", in, "-o", out, "--shuffle", "1"}
	default:
		return []string{b.path(gobolt), "optimize", in, "-o", out, "--data", b.profile(name), "--stats", out + ".json"}
	}
}

// prepare builds gobolt and links the programs.
func (b *bench) prepare() error {
	for _, folder := range []string{"profiles", "cache", "out"} {
		if err := os.MkdirAll(b.path(folder), 0o777); err != nil {
			return err
		}
	}
	module, err := corpus.Output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return err
	}
	root := strings.TrimSpace(string(module))
	b.corpus = corpus.Corpus{Scripts: filepath.Join(root, "tests/corpus"), Dir: b.path("corpus")}

	log.Print("checking packages")
	if err := run(filepath.Join(root, "tests/install-packages"), filepath.Join(root, "tests/bench/packages.txt")); err != nil {
		return err
	}
	if err := run("go", "build", "-C", root, "-o", b.path(gobolt), "./cmd/gobolt"); err != nil {
		return err
	}
	for _, name := range b.names {
		if err := b.corpus.Link(name); err != nil {
			return err
		}
	}
	return nil
}

// optimizeAll makes and checks every variant of every program.
func (b *bench) optimizeAll() error {
	rewrites := slices.Clone(b.tools)
	if slices.Contains(b.tools, gobolt) {
		rewrites = append(rewrites, shuffled)
	}
	for _, name := range b.names {
		log.Printf("optimizing %s", name)
		if err := b.makeProfile(name); err != nil {
			return err
		}
		for _, variant := range rewrites {
			if err := b.makeVariant(name, variant); err != nil {
				return err
			}
			if err := b.checkResults(name, variant); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) makeProfile(name string) error {
	write := b.corpus.CountProfile
	if name == "clang" {
		write = b.corpus.SampleProfile
	}
	return makeOnce(b.profile(name), func(path string) error { return write(name, 1, path) })
}

func (b *bench) makeVariant(name, variant string) error {
	out := b.binary(name, variant)
	if err := os.RemoveAll(out); err != nil { // it may be a link into the cache
		return err
	}
	write := func(path string) error { return run(b.command(name, variant, path)...) }
	if variant != peer {
		return write(out)
	}
	kept, err := b.cached(name+"."+peer, write, b.binary(name, input), b.profile(name))
	if err != nil {
		return err
	}
	return os.Link(kept, out)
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

func run(command ...string) error {
	_, err := corpus.Output(exec.Command(command[0], command[1:]...))
	return err
}
