package perf

import (
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

// maxWindow is what perf's highest level of compression uses.
const maxWindow = 128 << 20

// chunks joins the contents of the compressed records. They are one zstd stream,
// whose frame is never closed, and neither its blocks nor the records in them
// need end where a chunk does. The plain records between chunks are taken in as
// they are passed.
type chunks struct {
	reader *reader
	end    uint64
	unread []byte
	err    error // io.EOF after the last record
}

func (c *chunks) advance() { c.unread, c.err = c.reader.readToChunk(c.end) }

func (c *chunks) Read(p []byte) (int, error) {
	if len(c.unread) == 0 && c.err == nil {
		c.advance()
	}
	if c.err != nil {
		return 0, io.EOF
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// unpack takes in the records in the chunks. Neither the decoder nor the stream
// reads ahead, so they keep their order with the plain records.
func (r *reader) unpack(c *chunks) error {
	decoder, err := zstd.NewReader(c, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	inner := newStream(decoder)
	for n := 0; ; n++ {
		if n%recordsPerPoll == 0 && r.ctx.Err() != nil {
			return r.ctx.Err()
		}
		rec, err := inner.next()
		if err == io.EOF && c.err != nil {
			r.cutShort = r.cutShort || len(inner.unread) > 0
			return nil
		}
		if err == io.EOF {
			return errors.New("a block ends before its contents do")
		}
		if err == nil {
			err = r.readRecord(rec)
		}
		if err != nil {
			return err
		}
	}
}
