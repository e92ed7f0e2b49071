package rewrite

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/verify"
)

// verify compares the finished temporary file with the input, if that was asked for.
func (j *job) verify() error {
	if !j.verifies {
		return nil
	}
	if err := j.compareOutput(); err != nil {
		return fmt.Errorf("%s: not written, as it fails verification: %w; leave the function in place with --skip-funcs", j.output.Name(), err)
	}
	return nil
}

func (j *job) compareOutput() error {
	info, err := j.output.Stat()
	if err != nil {
		return err
	}
	data, err := unix.Mmap(int(j.output.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	defer unix.Munmap(data)
	written, err := input.Parse(data)
	if err != nil {
		return err
	}
	report, err := verify.Compare(j.pool, j.file, written)
	if err != nil {
		return err
	}
	return report.Err()
}
