package main

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gobolt/gobolt/tests/corpus"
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

func (b *bench) path(parts ...string) string { return filepath.Join(b.dir, filepath.Join(parts...)) }

// profile is the fdata file that llvm-bolt gets.
func (b *bench) profile(name string) string { return b.path("profiles", b.outPrefix+name+".fdata") }

func (b *bench) binary(name, variant string) string {
	if variant == input {
		return b.corpus.Path(name)
	}
	return b.path("out", b.outPrefix+name+"."+variant)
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
	// Releases are built without cgo, which would add libc to every start.
	if err := run("env", "CGO_ENABLED=0", "go", "build", "-C", root, "-o", b.path(gobolt), "./cmd/gobolt"); err != nil {
		return err
	}
	for _, name := range b.names {
		if err := b.corpus.Link(name); err != nil {
			return err
		}
	}
	return nil
}

func run(command ...string) error {
	_, err := corpus.Output(exec.Command(command[0], command[1:]...))
	return err
}
