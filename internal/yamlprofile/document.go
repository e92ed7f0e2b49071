// Package yamlprofile reads and writes llvm-bolt's YAML profiles.
package yamlprofile

import (
	"bytes"
	"errors"
	"io"

	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/program"
)

// Document is a YAML profile.
type Document struct{}

// Is reports whether a file that starts with head is a YAML profile.
func Is(head []byte) bool { return bytes.HasPrefix(head, []byte("---")) }

// Read parses a profile. name is its file, for messages.
func Read(in io.Reader, name string) (*Document, error) { return nil, errors.ErrUnsupported }

// Records returns the counts as fdata records for p.
func (d *Document) Records(pool parallel.Pool, p *program.Program) (*profile.Profile, error) {
	return nil, errors.ErrUnsupported
}

// Add adds the counts of other to d.
func (d *Document) Add(other *Document) error { return errors.ErrUnsupported }

// Write writes d as YAML.
func (d *Document) Write(out io.Writer) error { return errors.ErrUnsupported }

// FromRecords returns the document for a profile of p.
func FromRecords(pool parallel.Pool, p *program.Program, prof *profile.Profile, binaryName string) (*Document, error) {
	return nil, errors.ErrUnsupported
}
