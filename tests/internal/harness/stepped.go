package harness

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
)

// Stepped is every instruction that a process ran for a while. It stands in for branch hardware.
type Stepped struct {
	Mappings []perftest.Mapping
	Steps    []Step
}

// Step is an instruction that ran.
type Step struct {
	At, End uint64
	Op      x86asm.Op
	Taken   bool // it is a jump, call or return that hardware would record
}

// IsJump tells a jump of any kind, taken or not.
func (s Step) IsJump() bool { return strings.HasPrefix(s.Op.String(), "J") }

// Branches returns the taken branches, oldest first. Every fifth is said to be mispredicted.
func (s Stepped) Branches() (all []perftest.Branch) {
	for i, step := range s.Steps {
		if step.Taken {
			all = append(all, perftest.Branch{From: step.At, To: s.Steps[i+1].At, Mispredicted: len(all)%5 == 0})
		}
	}
	return all
}

// Offset returns where in a file an address was mapped from.
func (s Stepped) Offset(path string, address uint64) (offset uint64, inFile bool) {
	for _, m := range s.Mappings {
		if address-m.Start < m.Size && filepath.Base(m.Path) == filepath.Base(path) {
			return address - m.Start + m.Offset, true
		}
	}
	return 0, false
}

// Stacks cuts the branches into stacks as deep as a processor's. What ran between two stacks is lost.
func (s Stepped) Stacks(depth int) [][]perftest.Branch {
	return slices.Collect(slices.Chunk(s.Branches(), depth))
}

// WholeStacks cuts the branches only where they leave a file, so nothing that ran in it is lost.
func (s Stepped) WholeStacks(path string) [][]perftest.Branch {
	stacks := [][]perftest.Branch{nil}
	for _, b := range s.Branches() {
		last := &stacks[len(stacks)-1]
		if _, inFile := s.Offset(path, b.From); !inFile && len(*last) > 0 {
			stacks = append(stacks, []perftest.Branch{b})
		} else {
			*last = append(*last, b)
		}
	}
	return stacks
}

const steppedPID = 4242

// WriteStacks returns the path of a perf.data file with a sample for each stack.
func (s Stepped) WriteStacks(t testing.TB, stacks [][]perftest.Branch) string {
	return s.write(t, true, func(r *perftest.Recording) {
		for _, stack := range stacks {
			r.Sample(steppedPID, stack[len(stack)-1].To, stack...)
		}
	})
}

// WriteSamples returns the path of a perf.data file with a plain sample for each step.
func (s Stepped) WriteSamples(t testing.TB) string {
	return s.write(t, false, func(r *perftest.Recording) {
		for _, step := range s.Steps {
			r.Sample(steppedPID, step.At)
		}
	})
}

func (s Stepped) write(t testing.TB, branches bool, addSamples func(*perftest.Recording)) string {
	r := perftest.New(branches)
	r.Exec(steppedPID, programFile)
	for _, m := range s.Mappings {
		r.Map(steppedPID, m)
		if filepath.IsAbs(m.Path) {
			r.Identify(perftest.User, m.Path, BuildID(t, m.Path))
		}
	}
	addSamples(r)
	return WriteRecording(t, r)
}
