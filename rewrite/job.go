package rewrite

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/image"
	"github.com/gobolt/gobolt/internal/lift"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// job is the first and the last steps of a rewrite, which are the same whatever is done to the code between them.
type job struct {
	ctx   context.Context
	pool  parallel.Pool
	steps steps

	input  string
	opened *load.Input
	file   *elffile.File
	output *atomicfile.File
	report pendingReport
	// staged holds the output, and all files that are put in place with it.
	staged atomicfile.Set
	// precious are the files besides the input that are read.
	precious  []string
	privilege atomicfile.Privilege

	stripDebug bool
	verifies   bool

	program *program.Program
	lifter  *lift.Lifter
	tables  []table.Table

	kernel *kernel.Kernel // nil for a program or library

	assembler *emit.Assembler
	warnings  []string
}

// steps reports progress.
type steps struct {
	report      func(Progress)
	done, total int
}

func (s *steps) next(step string) {
	if s.report != nil {
		s.report(Progress{Step: step, Done: s.done, Total: s.total})
	}
	s.done++
}

// begin opens both files, so that a bad path fails before any work is done. The output must be none of precious.
func begin(ctx context.Context, input, debugFile, output string, threads int, steps steps, precious []string) (*job, error) {
	j := &job{ctx: ctx, pool: parallel.NewPool(ctx, threads), steps: steps, input: input,
		precious: append(slices.Clip(precious), debugFile), privilege: atomicfile.Privileged}
	if input == "" || output == "" {
		return nil, fmt.Errorf("both an input and an output must be named")
	}
	if slices.ContainsFunc(precious, func(path string) bool { return atomicfile.Overwrites(output, path) }) {
		return nil, fmt.Errorf("%s: is both a profile and the output; name another output", output)
	}
	if debugFile != "" && atomicfile.Overwrites(output, debugFile) {
		return nil, fmt.Errorf("%s: is both the debug file and the output; name another output", output)
	}
	var err error
	if j.opened, err = load.Open(input, debugFile); err != nil {
		return nil, err
	}
	j.file = j.opened.File
	if j.output, err = atomicfile.CreatePrivate(output); err != nil {
		j.opened.Close()
		return nil, err
	}
	j.staged.Add(j.output)
	return j, nil
}

func (j *job) close() {
	j.staged.Discard()
	j.opened.Close()
}

func (j *job) aboutInput(err error) error { return fmt.Errorf("%s: %w", j.input, err) }

// lift builds the program model.
func (j *job) lift(skipFuncs []string, stripDebug bool) error {
	j.stripDebug = stripDebug
	skip, err := newSkipList(skipFuncs)
	if err != nil {
		return err
	}
	if j.file.Section(checksumSection) != nil {
		return j.aboutInput(errHugified)
	}
	j.steps.next("decoding")
	loaded, err := load.Program(j.pool, j.file, skip.pin)
	if err != nil {
		return j.aboutInput(err)
	}
	j.program, j.lifter, j.tables = loaded.Program, loaded.Lifter, loaded.Tables
	j.kernel, j.warnings = loaded.Kernel, slices.Concat(j.warnings, loaded.Warnings, skip.warnings())
	j.assembler = emit.NewAssembler(j.program)
	return nil
}

// fit returns the pieces that the file, its tables and the given limits have room for.
func (j *job) fit(pieces []program.Piece, limited ...table.Limited) ([]program.Piece, error) {
	for _, t := range j.tables {
		if l, is := t.(table.Limited); is {
			limited = append(limited, l)
		}
	}
	pieces, warnings, err := emit.Fit(j.pool, j.program, pieces, j.assembler, limited)
	if err != nil {
		return nil, j.aboutInput(err)
	}
	j.warnings = append(j.warnings, warnings...)
	return pieces, nil
}

// shrink gives back the memory of the steps so far, before the next fills other pages.
func (j *job) shrink() {
	const worthCollecting = 64 << 20
	if j.file.ReleaseAll(); len(j.file.Data) >= worthCollecting {
		debug.FreeOSMemory()
	}
}

// addition is what a rewrite puts in the output besides the input's code.
type addition interface {
	// load adds its sections, once the code has its place.
	load(out *table.Output, placement *emit.Placement) error
	// finish may overrule what the tables wrote.
	finish(out *table.Output)
}

// write places the pieces, brings the tables up to date, and stages the output.
func (j *job) write(pieces []program.Piece, additions ...addition) (*addrmap.Map, []string, error) {
	img, err := image.New(j.file, j.program.Arch.PageSize())
	if err != nil {
		return nil, nil, j.aboutInput(err)
	}
	defer img.Close()

	// From here on, no address of code changes.
	j.steps.next("placing the code")
	j.lifter = nil
	j.file.ReleaseAll()
	placement, err := emit.Place(j.pool, j.program, pieces, j.assembler, img)
	if err != nil {
		return nil, nil, j.aboutInput(err)
	}
	j.shrink()
	out := &table.Output{Image: img, Program: j.program, Map: placement.Map, Pool: j.pool, InputPath: j.input, Path: j.output.Name(), StripDebug: j.stripDebug}
	for _, a := range additions {
		if err := a.load(out, placement); err != nil {
			return nil, nil, j.aboutInput(err)
		}
	}
	if err := placement.WriteCode(j.pool, img); err != nil {
		return nil, nil, j.aboutInput(err)
	}
	room := emit.MakeHeaderRoom(j.program, img)

	j.steps.next("rewriting the tables")
	for _, t := range j.tables {
		if err := t.Write(out); err != nil {
			return nil, nil, j.aboutInput(err)
		}
	}
	for _, a := range additions {
		a.finish(out)
	}

	j.steps.next("writing")
	j.tables = nil
	j.shrink()
	if err := emit.WriteFile(img, room, j.output); err != nil {
		return nil, nil, err
	}
	if err := j.ctx.Err(); err != nil {
		return nil, nil, err
	}
	if err := j.verify(); err != nil {
		return nil, nil, err
	}
	if err := j.stageCompanions(out.Companions); err != nil {
		return nil, nil, err
	}
	lost, err := j.output.Inherit(j.file.Handle(), j.privilege)
	if err != nil {
		return nil, nil, err
	}
	warnings := slices.Concat(j.warnings, img.Warnings, lost)
	if err := j.finishReport(placement.Map, warnings); err != nil {
		return nil, nil, err
	}
	return placement.Map, warnings, nil
}
