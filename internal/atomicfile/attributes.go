package atomicfile

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Privilege says whether a file may get set-ID bits and capabilities.
type Privilege bool

// The two answers.
const (
	Unprivileged Privilege = false
	Privileged   Privilege = true
)

const (
	setID        = unix.S_ISUID | unix.S_ISGID
	capabilities = "security.capability"
	accessList   = "system.posix_acl_access"
	label        = "security.selinux"
	// maxAttribute is Linux's limit on a value, and on the list of names.
	maxAttribute = 64 << 10
)

// isSignature reports whether an attribute vouches for the content. The kernel would refuse other content under it.
func isSignature(name string) bool { return name == "security.ima" || name == "security.evm" }

// loss is what a file could not be given.
type loss struct {
	privileges, others []string
}

// Inherit gives the finished file the owner, mode and extended attributes of the one
// that it was made from, and returns a warning for what it could not. Set-ID bits and
// capabilities pass only together with the owner. Losing them is an error if the
// file is to replace the original.
func (f *File) Inherit(original *os.File, privilege Privilege) (warnings []string, err error) {
	if f.IsStream() {
		return nil, nil
	}
	f.onlyCopy = Replaces(f.target, original.Name())
	lost, err := f.copyAttributes(original, privilege)
	if err != nil {
		return nil, writeError(f.Name(), err)
	}
	if f.onlyCopy && len(lost.privileges) > 0 {
		return nil, fmt.Errorf("%s: would lose its %s; run as root, or name another output", f.Name(), strings.Join(lost.privileges, " and "))
	}
	if all := slices.Concat(lost.privileges, lost.others); len(all) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s lacks the input's %s", f.Name(), strings.Join(all, ", ")))
	}
	var old unix.Stat_t
	if f.onlyCopy && unix.Stat(f.target, &old) == nil && old.Nlink > 1 {
		warnings = append(warnings, fmt.Sprintf("%s had other hard links, which keep the old content; link them again", f.Name()))
	}
	return warnings, nil
}

// IsPrivileged reports whether a file has a set-ID bit or capabilities.
func IsPrivileged(file *os.File) bool {
	var info unix.Stat_t
	_, err := unix.Fgetxattr(int(file.Fd()), capabilities, nil)
	return err == nil || unix.Fstat(int(file.Fd()), &info) == nil && info.Mode&setID != 0
}

// IsPrivilegedAt is IsPrivileged for a file that need not be readable.
func IsPrivilegedAt(path string) bool {
	var info unix.Stat_t
	_, err := unix.Getxattr(path, capabilities, nil)
	return err == nil || unix.Stat(path, &info) == nil && info.Mode&setID != 0
}

// copyAttributes goes in the order that the kernel needs: a change of owner clears
// privileges, and attributes can only be set while the mode lets us write.
func (f *File) copyAttributes(original *os.File, privilege Privilege) (lost loss, err error) {
	from, to := int(original.Fd()), int(f.Fd())
	var want, got unix.Stat_t
	if err := unix.Fstat(from, &want); err != nil {
		return lost, err
	}
	// Only root may give a file away, and others only to their own groups. Fstat tells what worked.
	_ = unix.Fchown(to, -1, int(want.Gid))
	_ = unix.Fchown(to, int(want.Uid), -1)
	if err := unix.Fstat(to, &got); err != nil {
		return lost, err
	}
	sameUser, sameGroup := got.Uid == want.Uid, got.Gid == want.Gid
	if f.onlyCopy && !(sameUser && sameGroup) {
		lost.others = append(lost.others, "owner")
	}

	names := attributeNames(from)
	for _, name := range names {
		switch {
		case name == capabilities, name == accessList:
		case name == label && !f.onlyCopy: // the policy labels a new path
		case isSignature(name), copyAttribute(from, to, name) != nil:
			lost.others = append(lost.others, "attribute "+name)
		}
	}
	mode := want.Mode &^ unix.S_IFMT
	if !slices.Contains(names, accessList) {
		_ = unix.Fremovexattr(to, accessList) // the folder may have handed one down
	} else if !sameGroup || copyAttribute(from, to, accessList) != nil {
		lost.others = append(lost.others, "access control list")
		mode = withoutGroupRights(mode)
	}
	if !sameGroup {
		mode = withoutGroupRights(mode)
	}
	privileged := privilege == Privileged && sameUser && sameGroup
	if !privileged {
		mode &^= setID
	}
	if err := unix.Fchmod(to, mode); err != nil {
		return lost, err
	}
	if err := unix.Fstat(to, &got); err != nil {
		return lost, err
	}
	if got.Mode&setID != want.Mode&setID {
		lost.privileges = append(lost.privileges, "set-ID bits")
	}
	if slices.Contains(names, capabilities) && (!privileged || copyAttribute(from, to, capabilities) != nil) {
		lost.privileges = append(lost.privileges, "capabilities")
	}
	return lost, nil
}

// withoutGroupRights lets the group do no more than everyone may.
func withoutGroupRights(mode uint32) uint32 { return mode &^ (unix.S_IRWXG &^ (mode << 3)) }

func attributeNames(fd int) []string {
	list := make([]byte, maxAttribute)
	n, err := unix.Flistxattr(fd, list)
	if err != nil {
		return nil // the file system has none
	}
	return strings.FieldsFunc(string(list[:n]), func(r rune) bool { return r == 0 })
}

func copyAttribute(from, to int, name string) error {
	value := make([]byte, maxAttribute)
	n, err := unix.Fgetxattr(from, name, value)
	if err != nil {
		return err
	}
	return unix.Fsetxattr(to, name, value[:n], 0)
}
