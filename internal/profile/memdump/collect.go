package memdump

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// The sections, not loaded, of an instrumented kernel.
const (
	LocatorSection     = ".gobolt.locator"
	DescriptionSection = ".gobolt.description"
)

// Profile returns the profile file of an instrumented kernel, with the counts that a dump has.
func Profile(kernelPath, dumpPath string) ([]byte, error) {
	l, description, err := readKernel(kernelPath)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kernelPath, err)
	}
	values, err := collectFrom(l, dumpPath)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dumpPath, err)
	}
	profile, err := counters.WithCounters(description, values)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kernelPath, err)
	}
	return profile, nil
}

func readKernel(path string) (*Locator, []byte, error) {
	f, err := input.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	locator, description := f.Section(LocatorSection), f.Section(DescriptionSection)
	if locator == nil || description == nil {
		return nil, nil, errors.New("is no instrumented kernel; name the output of " + hint.InstrumentKernel + " first, and the dump second")
	}
	l, err := ReadLocator(slices.Clone(locator.Data), description.Data)
	return l, slices.Clone(description.Data), err
}

func collectFrom(l *Locator, path string) ([]byte, error) {
	// Opening a pipe would wait for its writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("is not a regular file; save the dump in one")
	}
	f, err := os.Open(path)
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%w; a running kernel's memory takes root, and no lockdown", errors.Unwrap(err))
	} else if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	return l.Collect(f, info.Size())
}
