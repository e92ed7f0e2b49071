package module

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	xzreader "github.com/therootcompany/xz"
	"github.com/ulikunitz/xz"
)

const (
	// maxSize bounds an unpacked module.
	maxSize = 1 << 30
	// maxWindow bounds the memory that a compressed stream may ask for.
	maxWindow = 128 << 20
)

// codec is a compression that the kernel and kmod both know.
type codec struct {
	suffix, magic string
	reader        func(io.Reader) (io.Reader, error)
	writer        func(io.Writer) (io.WriteCloser, error)
}

func codecs() []codec {
	return []codec{
		{".xz", "\xfd7zXZ\x00",
			func(r io.Reader) (io.Reader, error) { return xzreader.NewReader(r, maxWindow) },
			// The kernel knows no other check, and its own build takes this dictionary.
			func(w io.Writer) (io.WriteCloser, error) {
				return xz.WriterConfig{CheckSum: xz.CRC32, DictCap: 1 << 20}.NewWriter(w)
			}},
		{".zst", "\x28\xb5\x2f\xfd",
			// With one thread the decoder starts no goroutine, and so need not be closed.
			func(r io.Reader) (io.Reader, error) {
				return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxWindow))
			},
			func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)) }},
		{".gz", "\x1f\x8b\x08",
			func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
			func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil }},
	}
}

// decompress unpacks a compressed object file, and returns any other data as it is.
func decompress(data []byte) ([]byte, error) {
	for _, c := range codecs() {
		if !bytes.HasPrefix(data, []byte(c.magic)) {
			continue
		}
		plain, err := c.unpack(data)
		switch {
		case err != nil:
			return nil, fmt.Errorf("its %s stream cannot be unpacked (%w); the file is truncated or damaged", c.suffix[1:], err)
		case len(plain) > maxSize:
			return nil, fmt.Errorf("unpacks to more than %d MiB, the limit for a module; strip its debug information", maxSize>>20)
		case plain != nil:
			return plain, nil
		}
	}
	return data, nil
}

// unpack returns nil if the stream holds no object file.
func (c codec) unpack(data []byte) ([]byte, error) {
	r, err := c.reader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	var plain bytes.Buffer
	if _, err := plain.ReadFrom(io.LimitReader(r, objectHeadSize)); err != nil || !isObject(plain.Bytes()) {
		return nil, err
	}
	_, err = plain.ReadFrom(io.LimitReader(r, maxSize))
	return plain.Bytes(), err
}

// Compress packs a module as the name of its file says.
func Compress(name string, module []byte) ([]byte, error) {
	for _, c := range codecs() {
		if !strings.HasSuffix(name, c.suffix) {
			continue
		}
		var packed bytes.Buffer
		w, err := c.writer(&packed)
		if err != nil {
			return nil, err
		}
		_, err = w.Write(module)
		err = errors.Join(err, w.Close())
		return packed.Bytes(), err
	}
	return module, nil
}
