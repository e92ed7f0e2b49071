package rewrite

import (
	"slices"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/elf/output"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table"
)

// mode is what a rewrite does to the code: optimize it, or instrument it.
type mode interface {
	// readAhead does what needs no program, while that is lifted.
	readAhead() error
	// prepare may restrict the functions, once they have their treatments.
	prepare(*program.Draft)
	// plan decides what moves.
	plan(*load.Loaded, *emit.Assembler) (*program.Plan, error)
	// limits are what there may be too little of, besides room in the file's own tables.
	limits() []table.Limited
	// settle sees the plan that fits, and returns the final one.
	settle(*program.Plan) (*program.Plan, error)
	addition
	// measure works out the figures for the result, while the tables are written.
	measure(layout) error
	// describe adds to the result what is particular to the mode.
	describe(*Result, layout) error
}

// addition is what a rewrite puts in the output besides the input's code.
type addition interface {
	// load adds its sections, once the code has its place.
	load(out *table.Output, placement *emit.Placement) error
	// finish may overrule what the tables wrote.
	finish(out *table.Output)
}

// layout is where all code went.
type layout struct {
	program *program.Program
	moves   program.Moves
	m       *addrmap.Map
}

// rewrite is the whole rewrite. Each step returns a value, which no later step changes.
func (j *job) rewrite(mode mode) (*Result, error) {
	// The program, and the plan that the mode wants.
	wanted, err := j.planWithRoom(mode)
	if err != nil {
		return nil, err
	}
	tables, pointers, assembler := wanted.loaded.Tables, wanted.loaded.Pointers, wanted.assembler

	// The plan that fits.
	plan, err := j.trim(wanted.plan, assembler, tables, mode.limits())
	if err != nil {
		return nil, err
	}
	plan, err = mode.settle(plan)
	if err != nil {
		return nil, err
	}

	// The map: the address of all code.
	j.steps.next("placing the code")
	done := layout{program: plan.Program, moves: plan.Moves}
	img, err := output.New(plan.File, plan.Arch.PageSize())
	if err != nil {
		return nil, j.aboutInput(err)
	}
	defer img.Close()
	img.HasLines = img.HasLines || j.debug != nil
	j.file.ReleaseAll()
	placement, err := emit.Place(j.pool, plan, assembler, img)
	if err != nil {
		return nil, j.aboutInput(err)
	}
	done.m = placement.Map

	// The image: the code, and every table written through the map.
	out := &table.Output{Image: img, Program: done.program, Moves: done.moves, Map: done.m, Pool: j.pool,
		InputPath: j.input, Path: j.output.Name(), StripDebug: j.stripDebug}
	if j.debug != nil {
		out.Debug = &j.debug.DebugFile
	}
	room, err := j.fill(out, placement, pointers, tables, mode, func() error { return mode.measure(done) })
	if err != nil {
		return nil, j.aboutInput(err)
	}

	// The file, which is staged until all else has succeeded.
	j.steps.next("writing")
	j.shrink(worthCollectingTables)
	if err := j.stageOutput(out, room); err != nil {
		return nil, err
	}
	result := newResult(done, j.warnings)
	return result, mode.describe(result, done)
}

func (j *job) lift(file *input.File, mode mode) (*load.Loaded, error) {
	selected, err := newSelection(j.skipFuncs, j.onlyFuncs)
	if err != nil {
		return nil, err
	}
	if j.file.Section(checksumSection) != nil {
		return nil, j.aboutInput(errHugified)
	}
	loaded, err := load.Program(j.pool, file, load.Options{Before: selected.pin, After: mode.prepare, Tables: j.tables, RedefinesHotText: j.hotText})
	if err != nil {
		return nil, j.aboutInput(err)
	}
	j.warnings = slices.Concat(j.warnings, loaded.Warnings, selected.warnings())
	return loaded, nil
}

// trim returns what the file, its tables and the given limits have room for.
func (j *job) trim(plan *program.Plan, assembler *emit.Assembler, tables []table.Table, limited []table.Limited) (*program.Plan, error) {
	for _, t := range tables {
		if l, is := t.(table.Limited); is {
			limited = append(limited, l)
		}
	}
	trimmed, warnings, err := emit.TrimToBudget(j.pool, plan, assembler, limited)
	if err != nil {
		return nil, j.aboutInput(err)
	}
	j.warnings = append(j.warnings, warnings...)
	return trimmed, nil
}

// fill writes the code and the tables into the image, and returns the room for its program headers.
func (j *job) fill(out *table.Output, placement *emit.Placement, pointers []program.Pointer, tables []table.Table, added addition, meanwhile func() error) (room emit.HeaderRoom, err error) {
	if err := added.load(out, placement); err != nil {
		return room, err
	}
	j.shrink(worthCollectingPlan)
	if err := placement.WriteCode(j.pool, pointers, out.Image); err != nil {
		return room, err
	}
	room = emit.MakeHeaderRoom(out.Program, out.Image)
	j.steps.next("rewriting the tables")
	err = parallel.All(j.pool, func() error { return writeTables(out, tables) }, meanwhile)
	if err != nil {
		return room, err
	}
	added.finish(out)
	return room, nil
}

func writeTables(out *table.Output, tables []table.Table) error {
	for _, t := range tables {
		if err := t.Write(out); err != nil {
			return err
		}
	}
	return nil
}

// writeOutput writes the output, and its debug file if it gets one.
func (j *job) writeOutput(out *table.Output, room emit.HeaderRoom) error {
	if j.debug == nil {
		return emit.WriteFile(j.pool, out.Image, room, j.output)
	}
	if err := j.linkDebugOutput(out); err != nil {
		return err
	}
	if err := emit.WriteFile(j.pool, out.Image, room, j.output); err != nil {
		return err
	}
	return j.stageDebugOutput()
}

// stageOutput writes the output and the files that belong with it, under no name yet.
func (j *job) stageOutput(out *table.Output, room emit.HeaderRoom) error {
	if err := j.writeOutput(out, room); err != nil {
		return err
	}
	if err := j.ctx.Err(); err != nil {
		return err
	}
	if err := j.unlinkModule(out.Map); err != nil {
		return err
	}
	if err := j.verify(); err != nil {
		return err
	}
	if err := j.repack(); err != nil {
		return err
	}
	if err := j.stageCompanions(out.Companions); err != nil {
		return err
	}
	lost, err := j.output.Inherit(j.file.Handle(), j.privilege)
	j.warnings = slices.Concat(j.warnings, out.Warnings, lost)
	return err
}
