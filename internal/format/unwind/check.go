package unwind

import "fmt"

// Check reports why f's rules cannot be carried to another address, or nil if
// they can. If it passes, so does Rows. It allocates nothing unless it fails.
func (f *FDE) Check() error {
	switch {
	case f.CIE.unreadable != nil:
		return f.wrap(f.CIE.unreadable)
	case f.CIE.immovable != nil:
		return f.wrap(f.CIE.immovable)
	case f.hadSetLoc:
		return fmt.Errorf("FDE for %v: %s", f.Start, setLocProblem)
	}
	return f.wrap(f.CIE.check(f.Program))
}

const (
	setLocProblem       = "DW_CFA_set_loc names a fixed address"
	restoreStateProblem = "DW_CFA_restore_state with no state remembered"
)

func (f *FDE) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("FDE for %v: %w", f.Start, err)
}

func (c *CIE) check(program []byte) error {
	remembered := 0
	d := c.decoder(program)
	for d.More() {
		d.next()
		switch d.op {
		case opSetLoc:
			d.Failf(setLocProblem)
		case opRememberState:
			remembered++
		case opRestoreState:
			remembered--
			if remembered < 0 {
				d.Failf(restoreStateProblem)
			}
		case opDefCFAExpression, opExpression, opValExpression:
			if err := c.checkExpression(d.expr); err != nil {
				d.Failf("%w", err)
			}
		}
	}
	return d.Err()
}
