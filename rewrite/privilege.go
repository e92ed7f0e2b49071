package rewrite

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gobolt/gobolt/internal/atomicfile"
)

// limitPrivilege takes set-ID bits and capabilities from an instrumented copy, unless
// its profile is out of other users' reach. They could otherwise steer a privileged
// process's writes, or read from its counts what it did with a secret.
func (j *job) limitPrivilege(profile string) error {
	input := j.file.Handle()
	if !atomicfile.IsPrivileged(input) {
		return nil
	}
	info, err := input.Stat()
	if err != nil {
		return err
	}
	if filepath.IsAbs(profile) && isPrivate(filepath.Dir(profile), ownerOf(info)) {
		return nil
	}
	const cure = "give the profile an absolute name in a folder of mode 0700"
	if atomicfile.Replaces(j.output.Name(), j.input) {
		return fmt.Errorf("%s: has set-ID bits or capabilities, and other users could reach its profile; %s, or name another output", j.input, cure)
	}
	j.privilege = atomicfile.Unprivileged
	j.warnings = append(j.warnings, "the output gets no privileges, as other users could reach its profile; to keep them, "+cure)
	return nil
}

// isPrivate reports whether only root, we and the given user can enter a folder, or put another in its place.
func isPrivate(folder string, user uint32) bool {
	// Others must have no rights to the folder itself, and no right to write to those above it.
	const othersAny, othersWrite fs.FileMode = 0o077, 0o022
	forbidden := othersAny
	for {
		info, err := os.Lstat(folder)
		if err != nil || !info.IsDir() {
			return false
		}
		if owner := ownerOf(info); owner != 0 && owner != user && int(owner) != os.Geteuid() {
			return false
		}
		protectsEntries := forbidden == othersWrite && info.Mode()&fs.ModeSticky != 0
		if info.Mode()&forbidden != 0 && !protectsEntries {
			return false
		}
		if folder == "/" {
			return true
		}
		folder = filepath.Dir(folder)
		forbidden = othersWrite
	}
}

func ownerOf(info fs.FileInfo) uint32 { return info.Sys().(*syscall.Stat_t).Uid }
