package rewrite

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/gobolt/gobolt/emit"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/load"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/program"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

// planned is a program, and what a mode wants to become of it.
type planned struct {
	loaded    *load.Loaded
	assembler *emit.Assembler
	plan      *program.Plan
}

// maxWidenings bounds the tries. The room that a plan lacks is an estimate, and unknown if there is none at all.
const maxWidenings = 3

// planWithRoom lifts the input and plans. If a kernel's text is too short for the plan, it starts again with a longer one.
func (j *job) planWithRoom(mode mode) (planned, error) {
	warnings := slices.Clip(j.warnings)
	file := j.file
	for widenings := 0; ; widenings++ {
		stepsBefore := j.steps.done
		p, planErr := j.plan(file, mode)
		missing, err := j.missingRoom(p, planErr)
		if err != nil {
			return p, err
		}
		if missing == 0 || widenings == maxWidenings {
			return p, planErr
		}
		file, err = j.widen(p.loaded.Program, missing)
		if err != nil && planErr != nil {
			return p, fmt.Errorf("%w, and its text cannot grow: %w", planErr, err)
		}
		if err != nil {
			j.warnings = append(j.warnings, "the kernel's text cannot grow: "+err.Error())
			return p, nil
		}
		j.steps.total += j.steps.done - stepsBefore
		j.warnings = warnings
	}
}

func (j *job) plan(file *input.File, mode mode) (p planned, err error) {
	// The program: its functions, all that names them, and how freely each may move.
	j.steps.next("decoding")
	lift := func() (err error) {
		p.loaded, err = j.lift(file, mode)
		return err
	}
	if err := parallel.All(j.pool, lift, mode.readAhead); err != nil {
		return p, err
	}

	// The plan: what moves, in which shape and order.
	p.assembler = emit.NewAssembler(p.loaded.Program)
	p.plan, err = mode.plan(p.loaded, p.assembler)
	return p, err
}

// missingRoom returns the bytes by which a kernel's text should grow.
func (j *job) missingRoom(p planned, planErr error) (uint64, error) {
	if errors.Is(planErr, kernel.ErrNoSpace) {
		return 1 << 16, nil
	}
	if planErr != nil || p.loaded.Kernel == nil || p.plan.FixedEntries {
		return 0, nil
	}
	missing, err := emit.MissingRoom(j.pool, p.plan, p.assembler)
	if err != nil {
		return 0, j.aboutInput(err)
	}
	return missing, nil
}

// widen returns the input with that much more room than p has.
func (j *job) widen(p *program.Program, room uint64) (*input.File, error) {
	info := j.file.Section(".debug_info")
	cannotFollow := info != nil && (info.Relocs == nil || info.Flags&elf.SHF_COMPRESSED != 0) || j.file.Section(".zdebug_info") != nil
	if !j.stripDebug && (cannotFollow || j.debug != nil && j.opened.Debug != nil) {
		return nil, errors.New("its DWARF could not follow the data; leave that out with " + hint.StripDebug)
	}
	end, err := kernel.TextEndFor(p.File, room)
	if err != nil {
		return nil, err
	}
	return kernel.Widen(j.file, p.Arch, end)
}
