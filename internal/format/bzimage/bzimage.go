// Package bzimage reads the boot image of an x86-64 Linux kernel, and puts another kernel in it.
//
// An image is the setup code, with the boot and PE headers, and then the decompressor. That has a head, a slot with
// the compressed payload, and a tail, which ends in a CRC. A signature may follow.
package bzimage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// The fields of the boot protocol's header.
const (
	setupSectorsField  = 0x1f1
	sysSizeField       = 0x1f4
	magicField         = 0x202
	versionField       = 0x206
	loadFlagsField     = 0x236
	payloadOffsetField = 0x248
	payloadLengthField = 0x24c
	loadAddressField   = 0x258
	initSizeField      = 0x260
	handoverField      = 0x264
	kernelInfoField    = 0x268
	headerEnd          = 0x26c
)

const (
	sectorSize = 512
	pageSize   = 4096
	// entry64 is where the head's 32-bit code ends and its 64-bit code starts.
	entry64 = 0x200
	// maxSize limits the decompressor and its unpacked payload. The kernel itself maps no more for its image.
	maxSize = 1 << 30
)

// Image is a bzImage whose headers and checksum are right.
type Image struct {
	// Signed says whether it has a signature for Secure Boot.
	Signed bool

	setup, decompressor []byte
	pe                  *peHeader // nil without an EFI stub
	codec               *codec
	// These are offsets in the decompressor.
	payloadStart, payloadEnd, tailStart int
}

// Is reports whether data starts like a bzImage.
func Is(data []byte) bool {
	return len(data) > magicField && bytes.HasPrefix(data[magicField:], []byte("HdrS")) && string(data[magicField-4:magicField-2]) == "\x55\xaa"
}

// Parse reads an image, and keeps data.
func Parse(data []byte) (*Image, error) {
	if !Is(data) || len(data) < headerEnd {
		return nil, damaged("its boot header is cut off")
	}
	const firstWithKernelInfo, is64Bit = 0x20f, 1
	if version := u16(data, versionField); version < firstWithKernelInfo {
		return nil, unknown("its boot protocol, %d.%d, is older than 2.15", version>>8, version&0xff)
	}
	if data[loadFlagsField]&is64Bit == 0 {
		return nil, errors.New("is the bzImage of a 32-bit kernel; only x86-64 kernels can be rewritten")
	}
	setupSize := (int(data[setupSectorsField]) + 1) * sectorSize
	size := u32(data, sysSizeField) * 16
	if setupSize < headerEnd || size > maxSize {
		return nil, damaged("the sizes in its boot header are impossible")
	}
	if setupSize+size > len(data) {
		return nil, damaged("it has %d of its %d bytes", len(data), setupSize+size)
	}
	m := &Image{setup: data[:setupSize], decompressor: data[setupSize : setupSize+size]}
	var err error
	m.pe, err = parsePE(m.setup)
	if err != nil {
		return nil, err
	}
	m.Signed = m.pe != nil && u32(m.setup, m.pe.certificates()+4) != 0
	m.payloadStart = u32(data, payloadOffsetField)
	m.payloadEnd = m.payloadStart + u32(data, payloadLengthField)
	if m.payloadStart <= entry64 || m.payloadEnd < m.payloadStart+8 || m.payloadEnd > size-4 {
		return nil, damaged("its payload lies outside it")
	}
	if checksum(m.unsignedSetup(), m.decompressor) != u32(m.decompressor, size-4) {
		return nil, damaged("its CRC is wrong")
	}
	m.codec, err = codecOf(m.compressed())
	if err != nil {
		return nil, err
	}
	m.tailStart = size - len(bytes.TrimLeft(m.decompressor[m.payloadEnd:], "\x00"))
	return m, nil
}

func (m *Image) compressed() []byte { return m.decompressor[m.payloadStart:m.payloadEnd] }

// payloadSize is the size when unpacked, with which the payload ends in every format.
func (m *Image) payloadSize() int { return u32(m.decompressor, m.payloadEnd-4) }

// Payload unpacks the kernel: an ELF file, and then the list of the fields that KASLR changes.
func (m *Image) Payload() ([]byte, error) {
	if m.payloadSize() > maxSize {
		return nil, damaged("its payload would unpack to %d bytes, and the limit is 1 GiB", m.payloadSize())
	}
	payload := make([]byte, m.payloadSize())
	if err := m.codec.unpack(payload, m.compressed()); err != nil {
		return nil, damaged("its %s payload cannot be unpacked (%v)", m.codec.name, err)
	}
	return payload, nil
}

// unsignedSetup returns a copy of the setup code, without what signing puts in its PE header.
func (m *Image) unsignedSetup() []byte {
	setup := bytes.Clone(m.setup)
	if m.pe != nil {
		m.pe.dropSignature(setup)
	}
	return setup
}

// checksum is the CRC with which a decompressor ends. Unlike the usual one, it is not inverted.
func checksum(setup, decompressor []byte) int {
	return int(^crc32.Update(crc32.ChecksumIEEE(setup), crc32.IEEETable, decompressor[:len(decompressor)-4]))
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("is a truncated or damaged bzImage: %s; get a new copy", fmt.Sprintf(format, args...))
}

func unknown(format string, args ...any) error {
	return fmt.Errorf("is a bzImage whose layout is not known: %s; rewrite its vmlinux instead", fmt.Sprintf(format, args...))
}

func u16(data []byte, at int) int { return int(binary.LittleEndian.Uint16(data[at:])) }
func u32(data []byte, at int) int { return int(binary.LittleEndian.Uint32(data[at:])) }

func put32(data []byte, at, value int) { binary.LittleEndian.PutUint32(data[at:], uint32(value)) }
func add32(data []byte, at, more int)  { put32(data, at, u32(data, at)+more) }
