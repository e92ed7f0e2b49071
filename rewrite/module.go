package rewrite

import (
	"errors"

	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/hint"
	"github.com/gobolt/gobolt/internal/profile/memdump"
	"github.com/gobolt/gobolt/internal/table/kernel/module"
)

// unlinkModule turns the written file into a module, if the input is one.
func (j *job) unlinkModule(m *addrmap.Map) error {
	if j.file.Object == nil {
		return nil
	}
	if j.debug != nil {
		return j.aboutInput(errors.New("is a kernel module, whose rewrite has its symbols and no DWARF; leave out " + hint.DebugOut))
	}
	var object []byte
	err := j.readOutput(func(written *input.File) error {
		counters, err := memdump.CountersSize(written)
		if err != nil {
			return err
		}
		object, err = module.Unlink(written, m, counters)
		return err
	})
	if err != nil {
		return j.aboutInput(err)
	}
	packed, err := module.Compress(j.output.Name(), object)
	if err != nil {
		return err
	}
	if _, err := j.output.WriteAt(packed, 0); err != nil {
		return err
	}
	j.warnings = append(j.warnings, module.Losses(j.file.Object)...)
	return j.output.Truncate(int64(len(packed)))
}
