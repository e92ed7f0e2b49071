package rewrite

import (
	"context"
	"fmt"

	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/convert"
	"github.com/gobolt/gobolt/internal/profile/fdata"
)

// FunctionProfile is what a profile says of one function and its calls.
// Its JSON form is what "profile show --function --json" writes. Each list has the highest count first.
type FunctionProfile struct {
	FunctionCount
	// Sampled says that the count is of plain samples, which tell nothing of calls.
	Sampled bool `json:"sampled"`
	// Callers and Callees count transfers to a function's first byte, whether calls or jumps.
	Callers []Transfer `json:"callers"`
	Callees []Transfer `json:"callees"`
	// Indirect are the calls with several targets, and the jumps of switches.
	Indirect []IndirectSite `json:"indirect"`
	Warnings []string       `json:"warnings,omitempty"`
}

// Transfer is how often control went to a place, or came from a function.
type Transfer struct {
	// Name is as in FunctionCount, or "[unknown]" for a place outside the file.
	Name   string `json:"name"`
	Offset uint64 `json:"offset,omitempty"`
	Count  uint64 `json:"count"`
}

// IndirectSite is an indirect call or jump, by its offset in its function.
type IndirectSite struct {
	Offset  uint64     `json:"offset"`
	Count   uint64     `json:"count"`
	Targets []Transfer `json:"targets"`
}

// SummarizeFunction reads what a profile says of one function, whose name may be mangled or demangled.
func SummarizeFunction(ctx context.Context, path, name string) (_ *FunctionProfile, err error) {
	defer parallel.Recover(&err)
	p, err := readNamedProfile(ctx, path)
	if err != nil {
		return nil, err
	}
	f, err := p.LookUp(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	calls, err := p.CallsOf(f.Name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	summary := &FunctionProfile{
		FunctionCount: newFunctionCount(f), Sampled: len(p.Samples) > 0, Warnings: p.Warnings,
		Callers: newTransfers(calls.Callers), Callees: newTransfers(calls.Callees), Indirect: []IndirectSite{},
	}
	for _, site := range calls.Indirect {
		summary.Indirect = append(summary.Indirect, IndirectSite{uint64(site.Offset), site.Count, newTransfers(site.Targets)})
	}
	return summary, nil
}

func newTransfers(targets []profile.Target) []Transfer {
	transfers := make([]Transfer, len(targets))
	for i, t := range targets {
		transfers[i] = Transfer{t.Name, uint64(t.Offset), t.Count}
	}
	return transfers
}

// readNamedProfile reads a profile that names its functions.
func readNamedProfile(ctx context.Context, path string) (*profile.Profile, error) {
	p, spread, err := convert.ReadAlone(ctx, path)
	if err == nil && spread != nil {
		return nil, fmt.Errorf("%s: a perf.data has no names of functions; %s", path, fdata.ConvertFirst)
	}
	return p, err
}
