// Package replay gives each run of a command the same standard input. A file is rewound.
// A stream is recorded, but only as far as a run asks for it, since it may never end.
package replay

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Input is a standard input that can be read many times, by one run after another.
type Input struct {
	// file is the user's, or the recording. Each run reads it from start, if it rewinds.
	file    *os.File
	start   int64
	rewinds bool
	// chunks brings what is not yet recorded. It is nil unless the input is a stream.
	chunks chan []byte
	close  func()
}

// New takes nil for the null device, and passes a terminal or another device on as it is.
// A recording lies in dir, under no name. "" stands for the usual temporary folder.
func New(source io.Reader, dir string) (*Input, error) {
	if source == nil {
		null, err := os.Open(os.DevNull)
		return &Input{file: null, close: func() { null.Close() }}, err
	}
	if f, isFile := source.(*os.File); isFile && !isStream(f) {
		start, err := f.Seek(0, io.SeekCurrent)
		return &Input{file: f, start: start, rewinds: err == nil, close: func() {}}, nil
	}
	recording, err := os.CreateTemp(dir, "gobolt-input-")
	if err != nil {
		return nil, recordingError(err)
	}
	os.Remove(recording.Name())
	ctx, cancel := context.WithCancel(context.Background())
	in := &Input{file: recording, rewinds: true, chunks: make(chan []byte)}
	in.close = func() {
		cancel()
		recording.Close()
	}
	go in.readChunks(ctx, source)
	return in, nil
}

func isStream(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && !info.Mode().IsRegular() && info.Mode()&fs.ModeDevice == 0
}

func recordingError(err error) error { return fmt.Errorf("recording the standard input: %w", err) }

func (in *Input) readChunks(ctx context.Context, source io.Reader) {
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

// With calls run with the input from its start. It fails if the run got only a part, as the rest could not be recorded.
func (in *Input) With(run func(stdin *os.File) error) error {
	if in.rewinds {
		if _, err := in.file.Seek(in.start, io.SeekStart); err != nil {
			return err
		}
	}
	if in.chunks == nil {
		return run(in.file)
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	ended, fed := make(chan struct{}), make(chan error, 1)
	go func() { fed <- in.feed(writer, ended) }()
	err = run(reader)
	close(ended)
	writer.Close()
	reader.Close()
	// Input that was cut short explains a failed run, too.
	return cmp.Or(<-fed, err)
}

// feed fails only if recording does. The command is free not to read.
func (in *Input) feed(pipe *os.File, ended <-chan struct{}) error {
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
			if err := in.record(chunk); err != nil {
				return recordingError(err)
			}
		}
	}
}

// record adds a chunk behind the file's offset, which is at its end, and stays for the next copy.
func (in *Input) record(chunk []byte) error {
	end, err := in.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	_, err = in.file.WriteAt(chunk, end)
	return err
}

// Close frees the recording.
func (in *Input) Close() { in.close() }
