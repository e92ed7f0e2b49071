// Package corpus links the corpus programs, runs their workloads and profiles
// them, through the scripts in its folder.
package corpus

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The peer and its converter, from Debian's bolt-22.
const (
	LLVMBolt  = "/usr/lib/llvm-22/bin/llvm-bolt"
	Perf2bolt = "/usr/lib/llvm-22/bin/perf2bolt"
)

// Names lists the corpus programs, smallest first.
func Names() []string {
	return []string{"lua", "zstd", "sqlite", "perl", "libperl", "libcrypto", "python", "libpython", "glslang", "mariadb", "clang"}
}

// Corpus is a folder of linked programs. Both paths are absolute.
type Corpus struct {
	Scripts string // this package's source folder
	Dir     string
}

// Workload is a piece of work for a corpus program.
type Workload struct {
	Input  string   // "train" or "eval"
	Scale  float64  // 1 takes about two seconds
	Runner []string // command prefix for the program; no word may hold a space
}

// Path returns where the named program is linked to.
func (c Corpus) Path(name string) string { return filepath.Join(c.Dir, name) }

// Link links the named program, unless it is there already.
func (c Corpus) Link(name string) error {
	_, err := Output(c.Script("link-corpus", c.Dir, name))
	return err
}

// Run runs a workload on binary, which is the named program or a rewrite of
// it, and returns what it printed.
func (c Corpus) Run(name, binary string, w Workload) ([]byte, error) {
	cmd := c.Script("run-workload", name, w.Input, binary)
	cmd.Env = append(cmd.Env, fmt.Sprint("SCALE=", w.Scale), "RUNNER="+strings.Join(w.Runner, " "))
	return Output(cmd)
}

// Script prepares a run of one of the corpus's scripts.
func (c Corpus) Script(script string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.Scripts, script), args...)
	cmd.Env = append(os.Environ(), "CORPUS="+c.Dir)
	return cmd
}

// Output runs cmd and returns its standard output. An error gives the command
// line and all that it wrote to standard error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}
