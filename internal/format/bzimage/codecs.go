package bzimage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/therootcompany/xz" // the one that has the filter for x86 branches
	"github.com/ulikunitz/xz/lzma"

	"github.com/gobolt/gobolt/internal/parallel"
)

// codec is a format of the payload. A decompressor knows only one, and takes only a single stream of it.
type codec struct {
	name, magic string
	// unpack fills payload exactly. Both functions count the size at the end as a part of what is packed.
	unpack func(payload, packed []byte) error
	pack   func(pool parallel.Pool, payload []byte) ([]byte, error)
}

const (
	gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03"
	xzMagic    = "\xfd7zXZ\x00"
	lz4Magic   = "\x02\x21\x4c\x18"
	// lz4BlockSize is what each block but the last unpacks to, in LZ4's legacy format.
	lz4BlockSize = 8 << 20
)

var errWrongSize = errors.New("it has another size than it states")

func codecs() []*codec {
	return []*codec{
		{"gzip", gzipHeader[:2], unpackGzip, packGzip},
		{"xz", xzMagic, unpackXZ, packXZ},
		{"LZ4", lz4Magic, unpackLZ4, packLZ4},
		{"zstd", "\x28\xb5\x2f\xfd", unpackZstd, packZstd},
	}
}

func codecOf(packed []byte) (*codec, error) {
	for _, c := range codecs() {
		if bytes.HasPrefix(packed, []byte(c.magic)) {
			return c, nil
		}
	}
	return nil, unknown("its payload is none of gzip, xz, LZ4 and zstd")
}

func withoutSize(packed []byte) []byte { return packed[:len(packed)-4] }

func withSize(stream, payload []byte) []byte {
	return binary.LittleEndian.AppendUint32(stream, uint32(len(payload)))
}

// fill reads r to its end, where it checks its checksum.
func fill(payload []byte, r io.Reader) error {
	if _, err := io.ReadFull(r, payload); err != nil {
		return err
	}
	more, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	if more > 0 {
		return errWrongSize
	}
	return err
}

// packInParts packs the parts of a payload side by side, and joins them.
func packInParts(pool parallel.Pool, payload []byte, size int, pack func(part []byte, isLast bool) ([]byte, error)) ([]byte, error) {
	parts := slices.Collect(slices.Chunk(payload, size))
	err := parallel.EachWith(pool, len(parts), func(_ *struct{}, i int) (err error) {
		parts[i], err = pack(parts[i], i == len(parts)-1)
		return err
	})
	return slices.Concat(parts...), err
}

func unpackGzip(payload, packed []byte) error {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	return fill(payload, r)
}

func packGzip(pool parallel.Pool, payload []byte) ([]byte, error) {
	const partSize, level = 4 << 20, 5
	stream, err := packInParts(pool, payload, partSize, func(part []byte, isLast bool) ([]byte, error) {
		var out bytes.Buffer
		w, err := flate.NewWriter(&out, level)
		if err != nil {
			return nil, err
		}
		// A flush ends on a whole byte, so the next part can go on with the stream.
		finish := w.Flush
		if isLast {
			finish = w.Close
		}
		_, err = w.Write(part)
		err = errors.Join(err, finish())
		return out.Bytes(), err
	})
	sum := binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(payload))
	return withSize(slices.Concat([]byte(gzipHeader), stream, sum), payload), err
}

func unpackXZ(payload, packed []byte) error {
	const maxDictionary = 128 << 20 // what the kernel's build asks for
	r, err := xz.NewReader(bytes.NewReader(withoutSize(packed)), maxDictionary)
	if err != nil {
		return err
	}
	return fill(payload, r)
}

// packXZ frames the stream itself, as the library's writer would use one processor, and LZMA is slow.
func packXZ(pool parallel.Pool, payload []byte) ([]byte, error) {
	const (
		partSize, dictionarySize = 2 << 20, 1 << 20
		streamFlags              = "\x00\x01"                         // CRC-32, the only check that the decompressor knows
		blockHeader              = "\x02\x00\x21\x01\x10\x00\x00\x00" // LZMA2 with that dictionary
	)
	// Each part starts by resetting the dictionary, and a flush writes no end mark.
	chunks, err := packInParts(pool, payload, partSize, func(part []byte, _ bool) ([]byte, error) {
		var out bytes.Buffer
		w, err := lzma.Writer2Config{DictCap: dictionarySize}.NewWriter2(&out)
		if err != nil {
			return nil, err
		}
		_, err = w.Write(part)
		err = errors.Join(err, w.Flush())
		return out.Bytes(), err
	})
	sum := func(data []byte) []byte { return binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)) }
	summed := func(data []byte) []byte { return slices.Concat(data, sum(data)) }
	padded := func(data []byte) []byte { return append(data, make([]byte, -len(data)&3)...) }

	block := slices.Concat(summed([]byte(blockHeader)), chunks, []byte{0})
	index := []byte{0, 1} // one record
	index = binary.AppendUvarint(index, uint64(len(block)+crc32.Size))
	index = binary.AppendUvarint(index, uint64(len(payload)))
	index = summed(padded(index))
	footer := append(binary.LittleEndian.AppendUint32(nil, uint32(len(index)/4-1)), streamFlags...)
	stream := slices.Concat([]byte(xzMagic), summed([]byte(streamFlags)), padded(block), sum(payload), index, sum(footer), footer, []byte("YZ"))
	return withSize(stream, payload), err
}

func unpackLZ4(payload, packed []byte) error {
	blocks := withoutSize(packed)[len(lz4Magic):]
	for part := range slices.Chunk(payload, lz4BlockSize) {
		if len(blocks) < 4 || u32(blocks, 0) > len(blocks)-4 {
			return io.ErrUnexpectedEOF
		}
		end := 4 + u32(blocks, 0)
		size, err := lz4.UncompressBlock(blocks[4:end], part)
		if err != nil {
			return err
		}
		if size != len(part) {
			return errWrongSize
		}
		blocks = blocks[end:]
	}
	if len(blocks) > 0 {
		return errWrongSize
	}
	return nil
}

func packLZ4(pool parallel.Pool, payload []byte) ([]byte, error) {
	blocks, err := packInParts(pool, payload, lz4BlockSize, func(part []byte, _ bool) ([]byte, error) {
		block := make([]byte, 4+lz4.CompressBlockBound(len(part)))
		size, err := new(lz4.Compressor).CompressBlock(part, block[4:])
		put32(block, 0, size)
		return block[:4+size], err
	})
	return withSize(append([]byte(lz4Magic), blocks...), payload), err
}

func unpackZstd(payload, packed []byte) error {
	r, err := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer r.Close()
	unpacked, err := r.DecodeAll(withoutSize(packed), payload[:0])
	if err == nil && len(unpacked) != len(payload) {
		return errWrongSize
	}
	copy(payload, unpacked)
	return err
}

func packZstd(_ parallel.Pool, payload []byte) ([]byte, error) {
	out := bytes.NewBuffer(make([]byte, 0, len(payload)/3))
	// The stream depends on whether there are several workers, so their number is fixed.
	const workers = 4
	w, err := zstd.NewWriter(out, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20),
		zstd.WithConcurrentBlocks(true), zstd.WithEncoderConcurrency(workers))
	if err != nil {
		return nil, err
	}
	_, err = w.Write(payload)
	err = errors.Join(err, w.Close())
	return withSize(out.Bytes(), payload), err
}
