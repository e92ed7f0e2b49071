package rewrite

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/kernel/vmlinuz"
)

// job is the files and the settings of one rewrite.
type job struct {
	ctx   context.Context
	pool  parallel.Pool
	steps steps

	input  string
	opened *load.Input
	file   *input.File
	output *atomicfile.File
	// staged holds the output, and all files that are put in place with it.
	staged atomicfile.Set
	// precious are the files besides the input that are read.
	precious  []string
	privilege atomicfile.Privilege

	skipFuncs []string
	onlyFuncs []string
	hotText   bool
	// tables are those that options ask for, besides the file's own.
	tables     []table.Table
	stripDebug bool
	debug      *debugOutput // or nil
	verifies   bool

	warnings []string
}

// begin opens both files, so that a bad path fails before any work is done. The output must be none of precious.
func begin(ctx context.Context, input string, search load.DebugSearch, output string, threads int, steps steps, precious []string) (*job, error) {
	j := &job{ctx: ctx, pool: parallel.NewPool(ctx, threads), steps: steps, input: input,
		privilege: atomicfile.Privileged}
	if err := checkPaths(input, search.File, output, precious); err != nil {
		return nil, err
	}
	var err error
	j.opened, err = load.Open(input, search)
	if err != nil {
		return nil, err
	}
	j.file = j.opened.File
	j.precious = append(slices.Clip(precious), j.opened.DebugPath())
	if err := checkPaths(input, j.opened.DebugPath(), output, nil); err != nil {
		j.opened.Close()
		return nil, err
	}
	j.output, err = atomicfile.CreatePrivate(output)
	if err != nil {
		j.opened.Close()
		return nil, err
	}
	j.staged.Add(j.output)
	return j, nil
}

// debugPath returns the name of the debug file that is read with a file, or "".
func debugPath(input string, search load.DebugSearch) string {
	if vmlinuz.IsImage(input) {
		return search.File
	}
	in, err := load.Open(input, search)
	if err != nil {
		return search.File
	}
	defer in.Close()
	return in.DebugPath()
}

func checkPaths(input, debugFile, output string, profiles []string) error {
	overwritten := func(path string) bool { return atomicfile.Overwrites(output, path) }
	switch {
	case input == "" || output == "":
		return errors.New("both an input and an output must be named")
	case slices.ContainsFunc(profiles, overwritten):
		return fmt.Errorf("%s: is both a profile and the output; name another output", output)
	case debugFile != "" && overwritten(debugFile):
		return fmt.Errorf("%s: is both the debug file and the output; name another output", output)
	}
	return nil
}

func (j *job) close() {
	j.staged.Discard()
	j.opened.Close()
}

func (j *job) aboutInput(err error) error { return fmt.Errorf("%s: %w", j.input, err) }

// The sizes of an input from which a collection is worth its time. Placing frees the graphs, which are most of the heap.
const (
	worthCollectingPlan   = 1 << 20
	worthCollectingTables = 64 << 20
)

// shrink gives back the memory of the steps so far, so that it does not add to the peak of the next.
func (j *job) shrink(worthCollecting int) {
	j.file.ReleaseAll()
	if len(j.file.Data) >= worthCollecting {
		debug.FreeOSMemory()
	}
}
