package bindmount

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// askForNamespaces adds a user namespace if mounting takes one. All ids in it stand for themselves.
func askForNamespaces(attr *syscall.SysProcAttr) error {
	attr.Cloneflags |= unix.CLONE_NEWNS
	if isCapable(unix.CAP_SYS_ADMIN) {
		return nil
	}
	attr.Cloneflags |= unix.CLONE_NEWUSER
	if !mayChangeUsers() {
		attr.UidMappings = []syscall.SysProcIDMap{identity(os.Geteuid(), 1)}
		attr.GidMappings = []syscall.SysProcIDMap{identity(os.Getegid(), 1)}
		return nil
	}
	// The root of a container may still change to any of its users.
	var errUsers, errGroups error
	attr.UidMappings, errUsers = allIDs("/proc/self/uid_map")
	attr.GidMappings, errGroups = allIDs("/proc/self/gid_map")
	attr.GidMappingsEnableSetgroups = true
	return errors.Join(errUsers, errGroups)
}

func mayChangeUsers() bool { return isCapable(unix.CAP_SETUID) && isCapable(unix.CAP_SETGID) }

func isCapable(capability uint) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[0].Effective&(1<<capability) != 0
}

func identity(first, count int) syscall.SysProcIDMap {
	return syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count}
}

func allIDs(idMap string) ([]syscall.SysProcIDMap, error) {
	text, err := os.ReadFile(idMap)
	if err != nil {
		return nil, err
	}
	var ranges []syscall.SysProcIDMap
	for line := range strings.Lines(string(text)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err != nil {
			return nil, fmt.Errorf("%s: %w", idMap, err)
		}
		ranges = append(ranges, identity(first, count))
	}
	return ranges, nil
}
