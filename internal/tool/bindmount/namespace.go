package bindmount

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// staging is covered by a tmpfs for a moment. Any folder would do that holds no file to be mounted.
const staging = "/proc"

// namespace is the mount namespace of a process that waits.
type namespace struct {
	proc     string // the process's folder in /proc
	ownUsers bool   // whether it has a user namespace too
}

func (ns namespace) bind(mounts []Mount) error {
	if err := ns.run(isolateCall(), mountCall("gobolt", staging, "tmpfs", 0)); err != nil {
		return fmt.Errorf("preparing a mount namespace: %w", err)
	}
	var calls []call
	for i, m := range mounts {
		source := m.Source
		// A bind mount inherits noexec, and only root could lift it.
		if !AllowsPrograms(source) {
			source = fmt.Sprint(staging, "/", i)
			if err := copyFile(m.Source, ns.proc+"/root"+source); err != nil {
				return fmt.Errorf("copying %s off its noexec file system: %w", m.Source, err)
			}
		}
		calls = append(calls, mountCall(source, m.Target, "", unix.MS_BIND))
	}
	calls = append(calls, newCall(unix.SYS_UMOUNT2, staging, unix.MNT_DETACH))
	if err := ns.run(calls...); err != nil {
		return fmt.Errorf("mounting a file in another's place: %w", err)
	}
	return nil
}

// AllowsPrograms reports whether path is on a file system that is not mounted noexec.
func AllowsPrograms(path string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(path, &fs) == nil && fs.Flags&unix.ST_NOEXEC == 0
}

func mountCall(source, target, kind string, flags int) call {
	return newCall(unix.SYS_MOUNT, source, target, kind, flags)
}

// isolateCall keeps mounts from spreading to the namespace that the caller's was copied from.
func isolateCall() call { return mountCall("", "/", "", unix.MS_REC|unix.MS_SLAVE) }

// run makes system calls in the namespace.
func (ns namespace) run(calls ...call) error {
	kinds := []string{"mnt"}
	if ns.ownUsers {
		kinds = []string{"user", "mnt"}
	}
	var enter []call
	for _, kind := range kinds {
		f, err := os.Open(ns.proc + "/ns/" + kind)
		if err != nil {
			return err
		}
		defer f.Close()
		enter = append(enter, newCall(unix.SYS_SETNS, int(f.Fd())))
	}
	// setns leaves a chroot, in which the paths are meant.
	root, err := os.Open(ns.proc + "/root")
	if err != nil {
		return err
	}
	defer root.Close()
	enter = append(enter, newCall(unix.SYS_FCHDIR, int(root.Fd())), newCall(unix.SYS_CHROOT, "."))
	return runInFork(append(enter, calls...))
}

func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	mode := info.Mode()
	owner := info.Sys().(*syscall.Stat_t)
	if out.Chown(int(owner.Uid), int(owner.Gid)) != nil {
		mode = mode.Perm() // a set-ID bit must not pass to another owner
	}
	if err := out.Chmod(mode); err != nil {
		return err
	}
	return os.Chtimes(to, time.Time{}, info.ModTime())
}
