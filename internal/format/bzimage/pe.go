package bzimage

import "bytes"

// Offsets in the optional header of a PE32+ file, and in a section header.
const (
	peCodeSize     = 4
	peEntry        = 16
	peImageSize    = 56
	peChecksum     = 64
	peCertificates = 144

	sectionMemorySize = 8
	sectionAddress    = 12
	sectionFileSize   = 16
	sectionOffset     = 20
	sectionHeaderSize = 40
)

// peHeader is the header by which EFI firmware loads the image. Its fields are offsets in the setup code.
type peHeader struct {
	optional int
	sections map[string]int
}

// parsePE returns nil for an image that has no EFI stub.
func parsePE(setup []byte) (*peHeader, error) {
	if !bytes.HasPrefix(setup, []byte("MZ")) {
		return nil, nil
	}
	const pointerField, fileHeaderSize = 0x3c, 24
	start := u32(setup, pointerField)
	if start+fileHeaderSize > len(setup) || string(setup[start:start+4]) != "PE\x00\x00" {
		return nil, damaged("its PE header is missing")
	}
	h := &peHeader{optional: start + fileHeaderSize, sections: map[string]int{}}
	count, first := u16(setup, start+6), h.optional+u16(setup, start+20)
	if first < h.certificates()+8 || first+count*sectionHeaderSize > len(setup) {
		return nil, damaged("the sizes in its PE header are impossible")
	}
	for i := range count {
		at := first + i*sectionHeaderSize
		h.sections[string(bytes.TrimRight(setup[at:at+8], "\x00"))] = at
	}
	return h, nil
}

func (h *peHeader) certificates() int { return h.optional + peCertificates }

func (h *peHeader) dropSignature(setup []byte) {
	put32(setup, h.optional+peChecksum, 0)
	clear(setup[h.certificates():][:8])
}

// growingFields returns the fields that grow with the slot. tail and end are where the tail starts and the image ends in memory.
func (h *peHeader) growingFields(setup []byte, tail, end int) ([]int, error) {
	text, data := h.sections[".text"], h.sections[".data"]
	if text == 0 || data == 0 || u32(setup, text+sectionOffset) != len(setup) || u32(setup, text+sectionAddress) != len(setup) ||
		u32(setup, data+sectionAddress) < tail || u32(setup, h.optional+peEntry) < tail || u32(setup, h.optional+peImageSize) != end {
		return nil, unknown("its PE header does not describe the decompressor as .text and .data")
	}
	fields := []int{
		h.optional + peCodeSize, h.optional + peEntry, h.optional + peImageSize,
		text + sectionMemorySize, text + sectionFileSize, data + sectionAddress, data + sectionOffset,
	}
	for _, section := range h.sections {
		if section != text && section != data && u32(setup, section+sectionOffset)+u32(setup, section+sectionFileSize) > len(setup) {
			return nil, unknown("its PE header has a section besides .text and .data behind the setup code")
		}
	}
	// .compat has one record, with the entry for 32-bit firmware.
	if compat := h.sections[".compat"]; compat != 0 {
		const record, size = "\x01\x08\x4c\x01", 8
		at := u32(setup, compat+sectionOffset)
		if at+size > len(setup) || string(setup[at:at+4]) != record || u32(setup, at+4) < tail {
			return nil, unknown("its PE section .compat names no entry in the decompressor")
		}
		fields = append(fields, at+4)
	}
	return fields, nil
}
