package convert

import (
	"errors"
	"fmt"
	"os"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/boltyaml"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/profile/fdata"
)

// CheckReplaceable returns an error if writing a profile to path would destroy
// anything but a profile of a kind that Reading.Write and Merge write.
func CheckReplaceable(path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return nil
	}
	if counters.IsAt(path) {
		return fmt.Errorf("writing %s would replace a file that an instrumented program counts into; choose another name", path)
	}
	if atomicfile.IsStream(path) {
		return nil
	}
	f, err := openProfile(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if !isWritten(f) {
		return fmt.Errorf("writing %s would replace a file that is not a profile in fdata, YAML or gobolt's format; choose another name, or remove it", path)
	}
	return nil
}

func isWritten(f *profileFile) bool {
	if f.counted {
		return true
	}
	// Any YAML file starts like a profile, so all of it is read.
	if boltyaml.Is(f.Head) {
		_, err := boltyaml.Read(f, f.Path)
		return err == nil
	}
	err := f.addTo(new(profile.Profile))
	return err == nil || errors.Is(err, fdata.ErrEmpty)
}
