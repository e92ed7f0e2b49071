package verify

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/table/kernel"
)

// followWidening gives the original as long a text as the output has, so that the other
// checks can take it that the data lies where it did. The widening is the rewriter's own,
// done again: it shows any later damage, but a fault of its own only where another check trips over it.
func (p *pair) followWidening() error {
	was, now := p.old.Section(".text"), p.new.Section(".text")
	if !p.kernel || was == nil || now == nil || now.End <= was.End {
		return nil
	}
	wide, err := kernel.Widen(p.old, p.arch, now.End)
	if err != nil {
		return fmt.Errorf("has a longer text than its original, whose text cannot grow: %w", err)
	}
	p.old = wide
	return nil
}
