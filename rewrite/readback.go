package rewrite

import (
	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table/kernel/module"
)

// readOutput lets work read the finished temporary file.
func (j *job) readOutput(work func(written *input.File) error) error {
	info, err := j.output.Stat()
	if err != nil {
		return err
	}
	data, err := unix.Mmap(int(j.output.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	defer unix.Munmap(data)
	written, err := parseOutput(data)
	if err != nil {
		return err
	}
	return work(written)
}

// parseOutput reads a written file, which may be a finished module.
func parseOutput(data []byte) (*input.File, error) {
	linked, object, err := module.Unwrap(data)
	if err != nil {
		return nil, err
	}
	if object == nil {
		return input.Parse(data)
	}
	f, err := input.Parse(linked)
	f.Object = object
	return f, err
}
