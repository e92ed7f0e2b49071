package metrics

import "github.com/gobolt/gobolt/internal/program"

// Function is what one function runs in the input's layout and in the output's.
func (base Baseline) Function(p *program.Program, f *program.Function) (before, after Executed) {
	if before = base.executed[f]; f.Weighted && f.Reshaped() {
		return before, executedInLayout(p, f)
	}
	return before, before
}
