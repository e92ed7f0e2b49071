package rewrite

import (
	"fmt"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/bzimage"
)

// repack turns the written kernel into a bzImage, if the input is one.
func (j *job) repack() error {
	original := j.opened.Image
	if original == nil {
		return nil
	}
	var image []byte
	err := j.readOutput(func(written *input.File) (err error) {
		image, err = original.Repack(j.pool, written)
		if err != nil {
			return j.aboutInput(err)
		}
		return j.verifyRepacked(image, written)
	})
	if err != nil {
		return err
	}
	if _, err := j.output.WriteAt(image, 0); err != nil {
		return err
	}
	if original.Signed {
		j.warnings = append(j.warnings, "the input's signature is gone, as it cannot fit the new kernel; to boot with Secure Boot, sign the output with your own key")
	}
	return j.output.Truncate(int64(len(image)))
}

func (j *job) verifyRepacked(image []byte, written *input.File) error {
	if !j.verifies {
		return nil
	}
	packed, err := bzimage.Parse(image)
	if err == nil {
		err = j.opened.Image.CheckRepacked(packed, written)
	}
	if err != nil {
		return fmt.Errorf("%s: not written, as it fails verification: %w", j.output.Name(), err)
	}
	return nil
}
