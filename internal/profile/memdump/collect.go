package memdump

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/table/kernel/vmlinuz"
)

// LiveMemory is the dump of the running kernel.
const LiveMemory = "/proc/kcore"

// The sections, not loaded, of an instrumented kernel.
const (
	LocatorSection     = ".gobolt.locator"
	DescriptionSection = ".gobolt.description"
)

// Profile returns the profile file of an instrumented kernel, with the counts that a dump has, less those at a Reset.
func Profile(kernelPath, dumpPath string) ([]byte, error) {
	l, description, err := readKernel(kernelPath)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kernelPath, err)
	}
	s, err := collectFrom(l, dumpPath)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dumpPath, err)
	}
	if err := s.sinceReset(BaselinePath(kernelPath)); err != nil {
		return nil, err
	}
	profile, err := l.profile(description, s.Counts, s.textLead)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kernelPath, err)
	}
	return profile, nil
}

// Reset stores the counts that a dump has beside the kernel, for Profile to leave out.
func Reset(kernelPath, dumpPath string) error {
	l, _, err := readKernel(kernelPath)
	if err != nil {
		return fmt.Errorf("%s: %w", kernelPath, err)
	}
	s, err := collectFrom(l, dumpPath)
	if err != nil {
		return fmt.Errorf("%s: %w", dumpPath, err)
	}
	return s.store(BaselinePath(kernelPath))
}

// IsInstrumented reports whether a file counts in the kernel's memory.
func IsInstrumented(path string) bool {
	_, _, err := readKernel(path)
	return err == nil
}

func readKernel(path string) (*Locator, []byte, error) {
	f, err := vmlinuz.OpenSections(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	locator, description := f.Section(LocatorSection), f.Section(DescriptionSection)
	if locator == nil || description == nil {
		return nil, nil, errors.New("is no instrumented kernel; name the output of " + hint.InstrumentKernel + " first, and the dump second")
	}
	l, err := ReadLocator(slices.Clone(locator.Data), description.Data)
	if err == nil && f.Object != nil {
		l.module, err = newLoadable(f)
	}
	return l, slices.Clone(description.Data), err
}

func collectFrom(l *Locator, path string) (*Snapshot, error) {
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
	bootID := runningBoot(info) // first, as this makes the kernel choose it
	var s *Snapshot
	switch {
	case l.module == nil:
		s, err = l.Collect(f, info.Size())
	case isLive(info):
		s, err = l.moduleSnapshot(f, info.Size(), sysModules)
	default:
		err = errors.New("a module's counts cannot be found in a saved dump; collect them on the machine that has it loaded, from " + LiveMemory)
	}
	if err != nil {
		return nil, err
	}
	s.boot[0] = signOf(bootID)
	return s, nil
}

func isLive(dump os.FileInfo) bool {
	live, err := os.Stat(LiveMemory)
	return err == nil && os.SameFile(dump, live)
}

// runningBoot returns the boot id, if the dump is this machine's memory.
func runningBoot(dump os.FileInfo) []byte {
	if !isLive(dump) {
		return nil
	}
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, the signs in memory must do
	return id
}
