// Package bindmount starts a command that sees some files in the place of others.
// The mounts are in a namespace of its own, so no other process sees them, and
// they end with the last of its descendants.
//
// Go can start a process in new namespaces, but can run nothing there before
// exec. So the process is at first a shell that waits, while a short-lived fork
// of this one joins it and mounts. That needs neither mount(8) nor a helper
// program, and leaves the command with no capability that it would not have had.
// Exec and Measure go another way, which launcher.go describes.
package bindmount

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// Mount puts the file Source in the place of the file Target. Both paths are absolute.
type Mount struct{ Source, Target string }

// Check says why Start cannot put a file in the place of target, or returns nil.
func Check(target string) error {
	cmd := exec.Command("/bin/sh", "-c", ":")
	if err := Start(cmd, []Mount{{target, target}}); err != nil {
		return err
	}
	return cmd.Wait()
}

// Start is cmd.Start with the mounts in place. If it fails, the command has not run.
// The program gets cmd.Path as its first argument.
func Start(cmd *exec.Cmd, mounts []Mount) error {
	held, release, err := os.Pipe()
	if err != nil {
		return err
	}
	defer held.Close()
	defer release.Close()

	// The shell waits for a line on this descriptor.
	pipeFD := 3 + len(cmd.ExtraFiles)
	script := fmt.Sprintf(`read -r _ <&%d && exec "$@" %[1]d<&-`, pipeFD)
	cmd.Args = slices.Concat([]string{"sh", "-c", script, "sh", cmd.Path}, cmd.Args[1:])
	cmd.Path = "/bin/sh"
	cmd.ExtraFiles = append(cmd.ExtraFiles, held)
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	if err := askForNamespaces(cmd.SysProcAttr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("making a mount namespace: %w", err)
	}

	ns := namespace{proc: fmt.Sprint("/proc/", cmd.Process.Pid), ownUsers: cmd.SysProcAttr.UidMappings != nil}
	if holds(ns.proc, pipeFD, held) {
		err = ns.bind(mounts)
	} else {
		err = errors.New("/proc does not show this program's children")
	}
	if err == nil {
		_, err = release.WriteString("\n")
	}
	if err != nil {
		release.Close()
		cmd.Wait()
	}
	return err
}

// holds makes sure of a process, as /proc may be that of another PID namespace.
func holds(proc string, descriptor int, f *os.File) bool {
	theirs, errTheirs := os.Stat(fmt.Sprint(proc, "/fd/", descriptor))
	ours, errOurs := f.Stat()
	return errTheirs == nil && errOurs == nil && os.SameFile(theirs, ours)
}
