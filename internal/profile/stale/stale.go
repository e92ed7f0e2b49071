// Package stale carries a profile over to a later build of its program.
//
// The profile has the outline of each function that ran. Functions are paired
// by name, or by the blocks that they share, and then their blocks by hash and
// by their neighbours. The counts of paired blocks are estimates, from which
// package infer makes consistent counts for the whole of the new function.
package stale

import (
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/attach"
	"github.com/gobolt/gobolt/internal/profile/blockhash"
	"github.com/gobolt/gobolt/internal/program"
)

// Shares are sums of the old profile's counts, by what became of them: their block
// is unchanged, their function was found but not their block, or neither was.
type Shares struct{ Exact, Inferred, Lost float64 }

// Total is the sum of all three.
func (s Shares) Total() float64 { return s.Exact + s.Inferred + s.Lost }

// refresher holds the two builds.
type refresher struct {
	pool   parallel.Pool
	p      *program.Program
	hasher *blockhash.Hasher
	old    *build
	// names are those of the new fragments, as a profile spells them.
	names []string
	// oldOf pairs the new functions with old ones.
	oldOf map[*program.Function]*oldFunction
}

// Refresh returns the old profile as one of p, and adds to the shares.
func Refresh(pool parallel.Pool, p *program.Program, old *profile.Profile, shares *Shares) (*profile.Profile, error) {
	before, err := readBuild(old)
	if err != nil {
		return nil, err
	}
	r := &refresher{pool, p, blockhash.NewHasher(p), before, attach.Names(p), map[*program.Function]*oldFunction{}}
	if err := r.pairFunctions(); err != nil {
		return nil, err
	}
	carried, err := r.carry()
	if err != nil {
		return nil, err
	}

	fresh := &profile.Profile{Warnings: old.Warnings, Events: old.Events, MappedBack: old.MappedBack}
	lost := old.Total()
	for _, c := range carried {
		fresh.Branches = append(fresh.Branches, c.transfers...)
		fresh.Samples = append(fresh.Samples, c.samples...)
		shares.Exact += c.exact
		shares.Inferred += c.inferred
		lost = lost - c.exact - c.inferred
	}
	fresh.Define(attach.Symbols(p))
	fresh.DropUnknown()
	shares.Lost += max(lost, 0)
	return fresh, nil
}
