package program

import "github.com/gobolt/gobolt/internal/reason"

// Treatment is how much may be done to a function.
type Treatment uint8

// The treatments, from the most freedom to the least.
const (
	Free   Treatment = iota // its blocks may be reordered and split
	Rigid                   // it moves as a whole
	Pinned                  // it stays
)

func (t Treatment) String() string { return [...]string{"free", "rigid", "pinned"}[t] }

// Verdict is a treatment with its reason.
type Verdict struct {
	Treatment Treatment
	Reason    reason.Reason
}

// Restrict tightens the treatment. Among equal ones, the first reason stands.
func (v *Verdict) Restrict(t Treatment, why reason.Reason) {
	if t > v.Treatment {
		*v = Verdict{t, why}
	}
}
