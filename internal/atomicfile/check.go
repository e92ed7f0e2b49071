package atomicfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Head returns the first few kilobytes of a regular file, by which its kind can be told, and nothing for any other path.
func Head(path string) ([]byte, error) {
	const size = 4096
	if !IsRegular(path) {
		return nil, nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, size))
}

// CheckReplaceable guards against a slip on the command line. It returns an error if a file committed
// at path would replace content whose Head is not recognized. foreign says what that is, for the message.
func CheckReplaceable(path string, recognize func(head []byte) bool, foreign string) error {
	if IsStream(path) {
		return nil
	}
	head, err := Head(path)
	if err != nil || len(head) == 0 || recognize(head) {
		return err
	}
	return fmt.Errorf("writing %s would replace %s; choose another name, or remove it", path, foreign)
}

// CheckKind is CheckReplaceable for a kind of file that is known by either its extension or its start.
func CheckKind(path, extension, start string) error {
	if filepath.Ext(path) == extension {
		return nil
	}
	hasStart := func(head []byte) bool { return bytes.HasPrefix(head, []byte(start)) }
	return CheckReplaceable(path, hasStart, "another kind of file")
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
