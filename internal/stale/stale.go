// Package stale carries a profile over to a later build of its program.
package stale

import (
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// Shares are sums of the old profile's counts, by what became of them.
type Shares struct{ Exact, Inferred, Lost float64 }

// Total is the sum of all three.
func (s Shares) Total() float64 { return s.Exact + s.Inferred + s.Lost }

// Refresh returns the old profile as one of p.
func Refresh(pool parallel.Pool, p *program.Program, old *profile.Profile, shares *Shares) (*profile.Profile, error) {
	return old, nil
}
