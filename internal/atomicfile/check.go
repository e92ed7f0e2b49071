package atomicfile

import (
	"fmt"
	"os"
	"path/filepath"
)

// CheckKind guards against a slip on the command line. It returns an error if path
// names a file with content that has neither the given extension nor the given start.
func CheckKind(path, extension, start string) error {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() || IsStream(path) || info.Size() == 0 || filepath.Ext(path) == extension {
		return nil
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	head := make([]byte, len(start))
	if _, err := f.ReadAt(head, 0); err != nil || string(head) != start {
		return fmt.Errorf("writing %s would replace another kind of file; choose another name, or remove it", path)
	}
	return nil
}

// CheckWritable returns the error that Create would, so that a bad path is found before long work.
func CheckWritable(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil // a pipe can be opened only once
	}
	f, err := CreatePrivate(path)
	if err == nil {
		f.Discard()
	}
	return err
}
