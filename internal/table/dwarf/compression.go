package dwarf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/gobolt/gobolt/internal/elf/input"
)

const (
	// maxSectionSize bounds a section once it is unpacked.
	maxSectionSize = 4 << 30
	// trustedRatio is how much a section may claim to grow before its bytes must prove it.
	trustedRatio = 16

	// A .zdebug section starts with gnuMagic and a big-endian size.
	gnuPrefix, gnuMagic = ".zdebug_", "ZLIB"
)

// packing is how a section is compressed. The zero value is not at all.
type packing struct {
	method elf.CompressionType
	gnu    bool
	size   uint64 // when unpacked
	align  uint64
	stream []byte
}

func packingOf(f *input.File, s *input.Section) (packing, error) {
	c := f.Cursor(s)
	var p packing
	switch {
	case s.Flags&elf.SHF_COMPRESSED != 0:
		word := f.PointerSize()
		p.method = elf.CompressionType(c.U32())
		c.Skip(uint64(word - 4))
		p.size, p.align = c.Uint(word), c.Uint(word)
		if c.Err() == nil && p.method != elf.COMPRESS_ZLIB && p.method != elf.COMPRESS_ZSTD {
			c.Failf("unknown compression %d", uint32(p.method))
		}
	case strings.HasPrefix(s.Name, gnuPrefix) && bytes.HasPrefix(s.Data, []byte(gnuMagic)):
		c.Skip(uint64(len(gnuMagic)))
		if size := c.Bytes(8); c.Err() == nil {
			p = packing{method: elf.COMPRESS_ZLIB, gnu: true, size: binary.BigEndian.Uint64(size)}
		}
	}
	p.stream = c.Bytes(c.Remaining())
	return p, c.Err()
}

func (p packing) unpack() ([]byte, error) {
	if p.size > maxSectionSize {
		return nil, fmt.Errorf("it declares %d bytes, and the limit is %d GiB", p.size, maxSectionSize>>30)
	}
	r, err := p.reader()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data := bytes.NewBuffer(make([]byte, 0, min(p.size, trustedRatio*uint64(len(p.stream)))+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(r, int64(p.size)+1)); err != nil {
		return nil, err
	}
	if uint64(data.Len()) != p.size {
		return nil, errors.New("its size is not the one that it declares")
	}
	return data.Bytes(), nil
}

func (p packing) reader() (io.ReadCloser, error) {
	if p.method == elf.COMPRESS_ZLIB {
		return zlib.NewReader(bytes.NewReader(p.stream))
	}
	const maxWindow = 1 << 27 // as in zstd's own decoder
	r, err := zstd.NewReader(bytes.NewReader(p.stream), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	return r.IOReadCloser(), nil
}

// zlibLevel is the fastest if the stream's header says so, as it does from Go's linker and lld.
func (p packing) zlibLevel() int {
	if len(p.stream) >= 2 && p.stream[1]>>6 == 0 {
		return zlib.BestSpeed
	}
	return zlib.DefaultCompression
}

// pack returns data with a header, compressed as p says.
func (p packing) pack(data []byte) []byte {
	var header []byte
	if p.gnu {
		header = binary.BigEndian.AppendUint64([]byte(gnuMagic), uint64(len(data)))
	} else {
		header, _ = binary.Append(nil, binary.LittleEndian, elf.Chdr64{Type: uint32(p.method), Size: uint64(len(data)), Addralign: p.align})
	}
	// Nothing here can fail: the options are constant, and the output is memory.
	packed := bytes.NewBuffer(header)
	var w io.WriteCloser
	if p.method == elf.COMPRESS_ZLIB {
		w, _ = zlib.NewWriterLevel(packed, p.zlibLevel())
	} else {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<21), zstd.WithZeroFrames(true))
		encoder.ResetContentSize(packed, int64(len(data)))
		w = encoder
	}
	w.Write(data)
	w.Close()
	return packed.Bytes()
}
