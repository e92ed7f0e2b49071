package bzimage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/parallel"
)

// Bounds are the symbols of a kernel that are compiled into its decompressor, each as its distance from _text.
type Bounds struct {
	Rodata, InitText, BSS, End int
}

// Contents are what Pack puts in an image.
type Contents struct {
	Payload []byte
	// Old are the bounds of the kernel that the image has, and New those of Payload.
	Old, New Bounds
}

// Pack returns an image like m, without a signature, that boots another payload.
func (m *Image) Pack(pool parallel.Pool, c Contents) ([]byte, error) {
	if len(c.Payload) == 0 || len(c.Payload) > maxSize {
		return nil, errors.New("the new kernel is empty, or larger than 1 GiB")
	}
	var packed []byte
	var f *fields
	err := parallel.All(pool, func() (err error) {
		packed, err = m.codec.pack(pool, c.Payload)
		return err
	}, func() (err error) {
		f, err = m.findFields()
		return err
	})
	if err != nil {
		return nil, err
	}
	return m.assemble(f, packed, c.Old, c.New)
}

// CheckPacked returns an error unless all around the payload of packed is what Pack makes of m. It may have been signed since.
func (m *Image) CheckPacked(packed *Image, old, now Bounds) error {
	f, err := m.findFields()
	if err != nil {
		return err
	}
	want, err := m.assemble(f, packed.compressed(), old, now)
	if err != nil {
		return err
	}
	if packed.codec.name != m.codec.name || !bytes.Equal(want, slices.Concat(packed.unsignedSetup(), packed.decompressor)) {
		return errors.New("its boot headers or its decompressor do not suit its kernel")
	}
	return nil
}

// assemble makes the image from a payload that is packed already.
func (m *Image) assemble(f *fields, packed []byte, old, now Bounds) ([]byte, error) {
	// Whole pages keep all in the tail aligned.
	growth := pageAligned(max(0, m.payloadStart+len(packed)-m.tailStart))
	unpackedSize := u32(packed, len(packed)-4)

	code := bytes.Clone(m.decompressor)
	for _, at := range f.forward {
		add32(code, at, growth)
	}
	for _, at := range f.backward {
		add32(code, at, -growth)
	}
	lengths, found := f.findData(code, m.tailStart, uint64(m.payloadSize())<<32|uint64(len(m.compressed())))
	if !found {
		return nil, unknown("its decompressor does not have the payload's two lengths in exactly one place")
	}
	put32(code, lengths, len(packed))
	put32(code, lengths+4, unpackedSize)
	if err := m.setBounds(f, code, old, now); err != nil {
		return nil, err
	}

	setup, err := m.grownSetup(f, growth)
	if err != nil {
		return nil, err
	}
	put32(setup, payloadLengthField, len(packed))
	put32(setup, initSizeField, max(f.memorySize+growth+headStart(len(packed), unpackedSize), pageAligned(now.End)))

	padding := make([]byte, m.tailStart+growth-m.payloadStart-len(packed))
	image := slices.Concat(setup, code[:m.payloadStart], packed, padding, code[m.tailStart:])
	put32(image, len(image)-4, checksum(setup, image[len(setup):]))
	return image, nil
}

// headStart is how far behind the start of the output the decompressor must lie. It unpacks in place,
// and what it writes must never catch up with what it has yet to read.
func headStart(packedSize, unpackedSize int) int {
	margin := unpackedSize/256 + 128<<10
	return pageAligned(max(0, unpackedSize-packedSize) + margin)
}

func pageAligned(size int) int { return int(addr.AlignUp(uint64(size), pageSize)) }

// grownSetup returns the setup code, unsigned, for a slot that is larger by growth.
func (m *Image) grownSetup(f *fields, growth int) ([]byte, error) {
	setup := m.unsignedSetup()
	add32(setup, sysSizeField, growth/16)
	if u32(setup, kernelInfoField) >= m.tailStart {
		add32(setup, kernelInfoField, growth)
	}
	if u32(setup, handoverField) >= m.tailStart {
		add32(setup, handoverField, growth)
	}
	if m.pe == nil {
		return setup, nil
	}
	growing, err := m.pe.growingFields(setup, len(setup)+m.tailStart, len(setup)+f.memorySize)
	for _, at := range growing {
		add32(setup, at, growth)
	}
	return setup, err
}

// setBounds changes the decompressor's copies of the kernel's symbols.
func (m *Image) setBounds(f *fields, code []byte, old, now Bounds) error {
	if old == now {
		return nil
	}
	if err := f.setConstant(code, "__bss_start", old.BSS, now.BSS); err != nil {
		return err
	}
	if err := f.setConstant(code, "_end", old.End, now.End); err != nil {
		return err
	}
	// The EFI stub reads its copies from a few constants that lie together. Which there are depends on the version.
	end, found := f.findData(code, m.tailStart, uint64(old.End))
	if !found {
		return unknown("its decompressor does not have _end in exactly one constant")
	}
	const reach = 3 * 8
	for at := max(end-reach, m.tailStart); at <= min(end+reach, len(code)-8); at += 8 {
		switch binary.LittleEndian.Uint64(code[at:]) {
		case 0:
		case uint64(old.End):
			put32(code, at, now.End)
		case uint64(old.Rodata):
			put32(code, at, now.Rodata)
		case uint64(old.InitText):
			put32(code, at, now.InitText)
		}
	}
	return nil
}
