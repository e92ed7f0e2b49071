package compare

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// input gives every run the same standard input. A file is rewound. A stream is recorded,
// but only as far as a run asks for it, since it may never end.
type input struct {
	// file is the user's, or the recording.
	file  *os.File
	start int64
	// chunks brings what is not yet recorded. It is nil unless the input is a stream.
	chunks chan []byte
	close  func()
}

func newInput(source io.Reader) (*input, error) {
	if f, ok := source.(*os.File); ok {
		info, err := f.Stat()
		switch {
		case err != nil || info.Mode()&fs.ModeCharDevice != 0: // nobody would type the same each time
			source = nil
		case info.Mode().IsRegular():
			start, err := f.Seek(0, io.SeekCurrent)
			return &input{file: f, start: start, close: func() {}}, err
		}
	}
	if source == nil {
		null, err := os.Open(os.DevNull)
		return &input{file: null, close: func() { null.Close() }}, err
	}
	recording, err := os.CreateTemp("", "gobolt-input-")
	if err != nil {
		return nil, fmt.Errorf("recording the standard input: %w", err)
	}
	os.Remove(recording.Name())
	ctx, cancel := context.WithCancel(context.Background())
	in := &input{file: recording, chunks: make(chan []byte), close: func() { cancel(); recording.Close() }}
	go in.readChunks(ctx, source)
	return in, nil
}

func (in *input) readChunks(ctx context.Context, source io.Reader) {
	defer close(in.chunks)
	for {
		chunk := make([]byte, 64<<10)
		n, err := source.Read(chunk)
		select {
		case in.chunks <- chunk[:n]:
		case <-ctx.Done():
			return
		}
		if err != nil {
			return
		}
	}
}

// open returns the input for one run, and what to call after the run.
func (in *input) open() (stdin *os.File, stop func() error, err error) {
	if _, err := in.file.Seek(in.start, io.SeekStart); err != nil {
		return nil, nil, err
	}
	if in.chunks == nil {
		return in.file, func() error { return nil }, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	ended, result := make(chan struct{}), make(chan error)
	go func() { result <- in.feed(writer, ended) }()
	return reader, func() error {
		close(ended)
		writer.Close()
		reader.Close()
		return <-result
	}, nil
}

// feed fails only if recording does. The command is free not to read.
func (in *input) feed(pipe *os.File, ended <-chan struct{}) error {
	defer pipe.Close()
	for {
		if _, err := io.Copy(pipe, in.file); err != nil {
			return nil
		}
		select {
		case <-ended:
			return nil
		case chunk, more := <-in.chunks:
			if !more {
				return nil
			}
			// The file's offset is at its end, and WriteAt leaves it there for the next copy.
			end, err := in.file.Seek(0, io.SeekCurrent)
			if err == nil {
				_, err = in.file.WriteAt(chunk, end)
			}
			if err != nil {
				return fmt.Errorf("recording the standard input: %w", err)
			}
		}
	}
}
