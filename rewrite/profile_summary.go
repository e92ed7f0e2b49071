package rewrite

import (
	"context"

	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/convert"
)

// ProfileSummary says where a profile's counts lie.
type ProfileSummary struct {
	// Functions are those with counts, the hottest first.
	Functions []FunctionCount `json:"functions,omitempty"`
	// Files takes their place for a perf.data, which has no names of functions. The busiest is first.
	Files []FileCount `json:"files,omitempty"`
	// Recording says that the profile is a perf.data.
	Recording bool `json:"recording"`
	// Sampled says that the counts are of plain samples, not of branches.
	Sampled bool `json:"sampled"`
	// Total is the sum of all counts.
	Total    uint64   `json:"total"`
	Warnings []string `json:"warnings,omitempty"`
}

// FunctionCount is what a profile says of one function.
type FunctionCount struct {
	// Name is as the profile has it: mangled, and perhaps with "/1" or "@PLT" added.
	Name  string `json:"name"`
	Count uint64 `json:"count"`
	// Entries is how often it was entered. Samples do not tell.
	Entries uint64 `json:"entries"`
}

func newFunctionCount(f profile.Function) FunctionCount {
	return FunctionCount{f.Name, f.Count, f.Entries}
}

// FileCount is the number of a recording's samples that lie in one file.
type FileCount struct {
	// File is as in FileShare.
	File  string `json:"file"`
	Count uint64 `json:"count"`
}

// SummarizeProfile reads a profile without its program.
func SummarizeProfile(ctx context.Context, path string) (_ *ProfileSummary, err error) {
	defer parallel.Recover(&err)
	p, spread, err := convert.ReadAlone(ctx, path)
	if err != nil {
		return nil, err
	}
	if spread != nil {
		summary := &ProfileSummary{Recording: true, Sampled: true}
		for _, f := range spread.Rest() {
			summary.Files = append(summary.Files, FileCount{f.Path, f.Samples})
			summary.Total = profile.AddCounts(summary.Total, f.Samples)
		}
		return summary, nil
	}
	summary := &ProfileSummary{Sampled: len(p.Samples) > 0, Warnings: p.Warnings}
	for _, f := range p.Hottest() {
		summary.Functions = append(summary.Functions, newFunctionCount(f))
		summary.Total = profile.AddCounts(summary.Total, f.Count)
	}
	return summary, nil
}
