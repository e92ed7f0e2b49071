package vmlinuz

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/bzimage"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/internal/table/kernel/stock"
)

// Repack returns a bzImage like m that boots a rewrite of its kernel.
func (m *Image) Repack(pool parallel.Pool, rewritten *input.File) ([]byte, error) {
	old, now, err := m.bounds(rewritten)
	if err != nil {
		return nil, err
	}
	payload, err := stock.Payload(rewritten)
	if err != nil {
		return nil, err
	}
	return m.Pack(pool, bzimage.Contents{Payload: payload, Old: old, New: now})
}

// CheckRepacked returns an error unless packed boots exactly rewritten, which is a rewrite of m's kernel.
func (m *Image) CheckRepacked(packed *bzimage.Image, rewritten *input.File) error {
	old, now, err := m.bounds(rewritten)
	if err != nil {
		return err
	}
	payload, err := packed.Payload()
	if err != nil {
		return err
	}
	want, err := stock.Payload(rewritten)
	if err != nil {
		return err
	}
	if !bytes.Equal(payload, want) {
		return errors.New("its payload's headers or its KASLR list do not suit its kernel")
	}
	return m.CheckPacked(packed, old, now)
}

func (m *Image) bounds(rewritten *input.File) (old, now bzimage.Bounds, err error) {
	old, err = boundsOf(m.kernel)
	if err != nil {
		return old, now, err
	}
	now, err = boundsOf(rewritten)
	return old, now, err
}

func boundsOf(f *input.File) (b bzimage.Bounds, err error) {
	text := f.Symbols.Lookup("_text")
	for _, bound := range []struct {
		symbol string
		offset *int
	}{{"__start_rodata", &b.Rodata}, {"_sinittext", &b.InitText}, {"__bss_start", &b.BSS}, {"_end", &b.End}} {
		s := f.Symbols.Lookup(bound.symbol)
		if text == nil || s == nil {
			return b, fmt.Errorf("its kernel lacks _text or %s, which the decompressor goes by; rewrite its vmlinux instead", bound.symbol)
		}
		*bound.offset = int(s.Value - text.Value)
	}
	return b, nil
}
