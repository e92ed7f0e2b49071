package rewrite

import (
	"context"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/profile/memdump"
)

// ResetProfile zeroes the counts in the profile of an instrumented program, which may be running.
// For the instrumented kernel that runs on this machine, it is ResetKernelProfile.
func ResetProfile(path string) error {
	return parallel.Guard(func() error {
		if !counters.IsAt(path) && memdump.IsInstrumented(path) {
			return memdump.Reset(path, memdump.LiveMemory)
		}
		return counters.Reset(path)
	})
}

// ResetKernelProfile makes CollectProfile, whose arguments it takes, leave out the counts that the
// dump has. It stores them under the kernel's name plus ".baseline". While that file
// is there, collecting the counts of another boot is an error.
func ResetKernelProfile(kernel, dump string) error {
	return parallel.Guard(func() error { return memdump.Reset(kernel, dump) })
}

// CollectProfile writes the counts of an instrumented kernel as a profile in gobolt's format.
// The kernel is the output of Instrument. The dump has its memory: /proc/kcore while
// it runs on this machine, or a file such as QEMU's dump-guest-memory saves.
func CollectProfile(ctx context.Context, kernel, dump string, out ProfileOutput) error {
	if out.Format != FormatByName && out.Format != FormatGobolt {
		return errors.New("a kernel's counts are collected in gobolt's format only; convert them afterwards")
	}
	out.Format = FormatGobolt
	if out.overwrites(kernel) || out.overwrites(dump) || out.overwrites(memdump.BaselinePath(kernel)) {
		return overwriteError{fmt.Errorf("the profile %s would replace an input; name another", out.Path)}
	}
	// An earlier collection has the form of a file that a program counts into.
	if out.Writer == nil && !counters.IsAt(out.Path) {
		if err := out.checkReplaceable(); err != nil {
			return err
		}
	}
	var profile []byte
	err := parallel.Guard(func() (err error) {
		profile, err = memdump.Profile(kernel, dump)
		return err
	})
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if out.Writer != nil {
		_, err := out.Writer.Write(profile)
		return err
	}
	return atomicfile.WriteFile(out.Path, profile, 0o666)
}
