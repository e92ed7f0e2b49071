package vmlinuz

import (
	"bytes"
	"debug/elf"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/gobolt/gobolt/internal/elf/input"
)

// A payload has no symbols or relocations, and those of a rewrite need not be guessed again. So its image has the remainder
// attached: the ELF file that gobolt wrote, compressed, with zeros for each section that the payload has too.

const maxRemainder = 2 << 30

// eachShared calls visit with the bytes that a section has in the whole file and in the payload.
func eachShared(whole, payload []byte, visit func(inWhole, inPayload []byte)) error {
	full, err := input.Parse(whole)
	if err != nil {
		return err
	}
	stripped, err := input.Parse(payload)
	if err != nil {
		return err
	}
	for _, s := range stripped.Sections {
		same := full.Section(s.Name)
		if s.Type != elf.SHT_STRTAB && stripped.Section(s.Name) == s && same != nil && same.Range == s.Range {
			visit(same.Data, s.Data)
		}
	}
	return nil
}

func makeRemainder(whole, payload []byte) ([]byte, error) {
	remainder := bytes.Clone(whole)
	if err := eachShared(remainder, payload, func(inWhole, _ []byte) { clear(inWhole) }); err != nil {
		return nil, err
	}
	w, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	return w.EncodeAll(remainder, nil), nil
}

// joinRemainder returns the ELF file that a remainder and a payload were made from.
func joinRemainder(remainder, payload []byte) ([]byte, error) {
	r, err := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxRemainder), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	whole, err := r.DecodeAll(remainder, nil)
	if err == nil {
		err = eachShared(whole, payload, func(inWhole, inPayload []byte) { copy(inWhole, inPayload) })
	}
	if err != nil {
		return nil, fmt.Errorf("the symbols that gobolt put in this bzImage cannot be read: %w", err)
	}
	return whole, nil
}
