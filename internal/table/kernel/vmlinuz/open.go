// Package vmlinuz presents a kernel as it is shipped, a bzImage or a stripped vmlinux, as an ELF file with symbols and
// relocations, and packs the rewrite of a bzImage again.
package vmlinuz

import (
	"bytes"
	"debug/elf"
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/bzimage"
	"github.com/gobolt/gobolt/internal/table/kernel"
	"github.com/gobolt/gobolt/internal/table/kernel/module"
	"github.com/gobolt/gobolt/internal/table/kernel/stock"
)

// Image is a bzImage, and the kernel in it.
type Image struct {
	*bzimage.Image
	kernel *input.File
}

// Open is input.Open for any file that can be rewritten. The Image is nil unless the file is a bzImage.
func Open(path string) (*input.File, *Image, error) {
	var packed *bzimage.Image
	var object *input.File
	f, err := input.OpenWrapped(path, func(data []byte) (_ []byte, err error) {
		if isStrippedKernel(data) {
			return stock.Recover(data)
		}
		if !bzimage.Is(data) {
			var linked []byte
			linked, object, err = module.Unwrap(data)
			return linked, err
		}
		packed, err = bzimage.Parse(data)
		if err != nil {
			return nil, err
		}
		payload, err := packed.Payload()
		if err != nil {
			return nil, err
		}
		return stock.Recover(payload)
	})
	if err != nil {
		return nil, nil, err
	}
	f.Object = object
	if packed == nil {
		return f, nil, nil
	}
	return f, &Image{packed, f}, nil
}

// OpenSections is far quicker than Open, for those who need no symbols.
func OpenSections(path string) (*input.File, error) {
	var object *input.File
	f, err := input.OpenWrapped(path, func(data []byte) (linked []byte, err error) {
		if !bzimage.Is(data) {
			linked, object, err = module.Unwrap(data)
			return linked, err
		}
		packed, err := bzimage.Parse(data)
		if err != nil {
			return nil, err
		}
		return packed.Payload()
	})
	if err != nil {
		return nil, err
	}
	f.Object = object
	return f, nil
}

// IsImage reports whether a file starts like a bzImage. It is far quicker than Open.
func IsImage(path string) bool {
	head, _ := atomicfile.Head(path) // Open reports what cannot be read
	return bzimage.Is(head)
}

func isStrippedKernel(data []byte) bool {
	// The first segment's address rules out a program without parsing it.
	const segmentsField, addressField = 32, 16
	if len(data) < 64 || !bytes.HasPrefix(data, []byte(elf.ELFMAG+"\x02\x01")) {
		return false
	}
	first := binary.LittleEndian.Uint64(data[segmentsField:])
	if first == 0 || first > uint64(len(data))-addressField-8 || int64(binary.LittleEndian.Uint64(data[first+addressField:])) >= 0 {
		return false
	}
	f, err := input.Parse(data)
	return err == nil && f.Machine == elf.EM_X86_64 && len(f.Symbols.All) == 0 && kernel.Is(f)
}
