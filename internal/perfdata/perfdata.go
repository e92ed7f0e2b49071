// Package perfdata reads the perf.data files of Linux's perf tool.
package perfdata

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/gobolt/gobolt/internal/elffile"
	"github.com/gobolt/gobolt/internal/trace"
)

var (
	// ErrBuildID says that another build of the file was recorded.
	ErrBuildID = errors.New("the build-id does not match")
	// ErrNotRecorded says that a recording has no samples in the file.
	ErrNotRecorded = errors.New("no samples")
)

// Is reports whether a file that starts with head is a recording.
func Is(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PERFILE2")) || bytes.HasPrefix(head, []byte("2ELIFREP"))
}

// Options say how to read a recording.
type Options struct{ IgnoreBranches bool }

// Recording is the counts of a recording.
type Recording struct{ Files []*File }

// File is a mapped file that has counts.
type File struct {
	Path    string
	BuildID []byte
}

// Read counts a recording.
func Read(ctx context.Context, in io.Reader, o Options) (*Recording, error) {
	return nil, errors.ErrUnsupported
}

// Trace returns the counts of f.
func (r *Recording) Trace(f *elffile.File, path string, ignoreBuildID bool) (*trace.Trace, error) {
	return nil, ErrNotRecorded
}
