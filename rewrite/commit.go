package rewrite

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/table"
)

// File is a further file that is put in place together with the output.
type File struct {
	Path string
	Data []byte
}

// run does the steps of a rewrite, and then puts all its files in place, or none.
func (j *job) run(steps func() (*Result, error), finish func(*Result) ([]File, error)) (result *Result, err error) {
	err = j.opened.Guard(func() error {
		result, err = steps()
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := j.checkStillInput(); err != nil {
		return nil, err
	}
	var files []File
	if finish != nil {
		files, err = finish(result)
		if err != nil {
			return nil, err
		}
	}
	for _, f := range files {
		if err := j.stage(f.Path, f.Data, 0o666); err != nil {
			return nil, err
		}
	}
	if err := j.ctx.Err(); err != nil {
		return nil, err
	}
	if err := j.staged.Commit(); err != nil {
		return nil, err
	}
	return result, nil
}

// checkStillInput keeps a rewrite in place from replacing a newer build, which a linker has put there meanwhile.
func (j *job) checkStillInput() error {
	if !atomicfile.Replaces(j.output.Name(), j.input) {
		return nil
	}
	read, err := j.file.Handle().Stat()
	if err != nil {
		return err
	}
	if now, err := os.Stat(j.input); err == nil && !os.SameFile(read, now) {
		return fmt.Errorf("%s: was replaced while it was being rewritten; try again once nothing writes to it", j.input)
	}
	return nil
}

// stageCompanions adds the files that belong with the output. They tell as much as the input, so no more people may read them.
func (j *job) stageCompanions(companions []table.Companion) error {
	if len(companions) > 0 && j.output.IsStream() {
		j.warnings = append(j.warnings, "wrote no split DWARF, as the output is not a regular file")
		return nil
	}
	for _, c := range companions {
		if err := j.stage(c.Path, c.Data, j.file.Mode&0o666); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) stage(path string, data []byte, perm fs.FileMode) error {
	if err := j.checkNotRead(path); err != nil {
		return err
	}
	return j.staged.Write(path, data, perm)
}

func (j *job) checkNotRead(path string) error {
	for _, read := range append([]string{j.input}, j.precious...) {
		if atomicfile.Overwrites(path, read) {
			return fmt.Errorf("writing %s would overwrite the input %s; name another output", path, read)
		}
	}
	return nil
}
