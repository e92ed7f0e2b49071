package verify

import (
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/addrmap/note"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/isa/machines"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table/kernel/vmlinuz"
)

// Files verifies the file at rewritten against that at original. The error is
// for files that cannot be compared; differences are in the report.
func Files(pool parallel.Pool, original, rewritten string) (report *Report, err error) {
	old, oldImage, err := vmlinuz.Open(original)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", original, err)
	}
	defer old.Close()
	out, outImage, err := vmlinuz.Open(rewritten)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", rewritten, err)
	}
	defer out.Close()
	err = parallel.Guard(func() error {
		report, err = compareNamed(pool, old, out)
		if err != nil || outImage == nil || report.DifferenceCount > 0 {
			return err
		}
		if oldImage == nil {
			return fmt.Errorf("%s: was made from a bzImage, which %s is not; name the file that gobolt was given", rewritten, original)
		}
		if err := oldImage.CheckRepacked(outImage.Image, out); err != nil {
			return fmt.Errorf("%s: does not match %s: %w", rewritten, original, err)
		}
		return nil
	})
	for _, f := range []*input.File{old, out} {
		if err := f.CheckUnchanged(); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Handle().Name(), err)
		}
	}
	return report, err
}

// compareNamed is Compare with errors that name the file at fault.
func compareNamed(pool parallel.Pool, old, out *input.File) (*Report, error) {
	original, rewritten := old.Handle().Name(), out.Handle().Name()
	if _, err := machines.For(old); err != nil {
		return nil, fmt.Errorf("%s: %w", original, err)
	}
	report, err := Compare(pool, old, out)
	if err != nil {
		if _, id, readErr := note.Read(old); readErr == nil && id == note.Identify(out) {
			return nil, fmt.Errorf("%s: is the original of %s; name it first", rewritten, original)
		}
		if errors.Is(err, errOtherInput) {
			return nil, fmt.Errorf("%s: was not made from %s; name the file that gobolt was given", rewritten, original)
		}
		return nil, fmt.Errorf("%s: %w", rewritten, err)
	}
	return report, nil
}
