package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxLinks is the longest chain of symbolic links that Linux follows.
const maxLinks = 40

// renameTarget follows links to the regular file, existing or not, that path
// names. It returns "" for a destination that must not be replaced.
func renameTarget(path string) (string, error) {
	if path == "" {
		return "", errors.New("the file name is empty")
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return "", err
	case info.IsDir():
		return "", syscall.EISDIR
	case !info.Mode().IsRegular():
		return "", nil
	}
	// filepath.EvalSymlinks alone fails on a link to a file that is yet to be made.
	for range maxLinks + 1 {
		dir, base := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, base)
		link, err := os.Readlink(path)
		switch {
		case err != nil:
			return path, nil
		case strings.HasPrefix(path, "/proc/"):
			return "", nil // an open descriptor, whose owner would not see a new file
		case filepath.IsAbs(link):
			path = link
		default:
			path = dir + "/" + link // Join would drop a ".." that follows another link
		}
	}
	return "", syscall.ELOOP
}

// Overwrites reports whether a file committed at destination would land on the
// regular file that path names. That file need not exist yet.
func Overwrites(destination, path string) bool {
	if info, err := os.Stat(path); err == nil {
		return info.Mode().IsRegular() && SameFile(destination, path)
	}
	return Replaces(destination, path)
}

// Replaces reports whether path would lead to a file committed at destination.
// Unlike Overwrites, it is false for two hard links, which part company.
func Replaces(destination, path string) bool {
	a, _ := renameTarget(destination)
	b, _ := renameTarget(path)
	return a != "" && b != "" && filepath.Base(a) == filepath.Base(b) && SameFile(filepath.Dir(a), filepath.Dir(b))
}

// IsRegular reports whether path leads to a regular file.
func IsRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// SameFile reports whether both paths lead to one existing file.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// IsStream reports whether path is written to rather than replaced.
func IsStream(path string) bool {
	target, err := renameTarget(path)
	return err == nil && target == ""
}

// Resolve returns an absolute path without symbolic links.
func Resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = dir + "/" + path // Join would take ".." before the links
	}
	return filepath.EvalSymlinks(path)
}
