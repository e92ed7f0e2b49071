// Package perf reads the recordings of Linux's perf tool, in one pass.
//
// A recording is a header and a stream of records. Some records change what a
// process has mapped, and the others of interest are samples. Both wait in a
// queue until their order in time is certain. Each sample is then looked up in
// its process's mappings and counted by file and offset. Which file is wanted
// is decided last, because build-ids follow the records.
package perf

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/gobolt/gobolt/internal/hint"
)

const (
	magic          = "PERFILE2"
	bigEndianMagic = "2ELIFREP"
)

var le = binary.LittleEndian

// Is reports whether a file that starts with head is a recording.
func Is(head []byte) bool {
	return bytes.HasPrefix(head, []byte(magic)) || bytes.HasPrefix(head, []byte(bigEndianMagic))
}

// Options say how to read a recording.
type Options struct {
	// IgnoreBranches takes plain samples although there are branch stacks.
	IgnoreBranches bool
	// PID, unless it is 0, is the one process whose samples are taken, with all its threads.
	PID uint32
}

// Recording is the counts of a recording, by file.
type Recording struct {
	// Files are those that have counts, with the most samples first.
	Files []*File

	options  Options
	events   []*event
	warnings []string
	// samples is the number of all, and taken of those in the files that have left Files.
	samples, taken uint64
}

// Read counts the samples of a recording. One that was cut short is read as far
// as it goes, and its traces carry a warning.
//
// The input is read forwards only, unless it describes its events after its
// records. Then it must also be an io.ReaderAt.
func Read(ctx context.Context, in io.Reader, o Options) (*Recording, error) {
	r := newReader(ctx, in, o)
	h, err := r.readHeader()
	if err != nil {
		return nil, err
	}
	if err := r.readRecords(h); err != nil {
		return nil, err
	}
	if err := r.readFeatures(h); err != nil {
		return nil, err
	}
	r.queue.drain()
	if o.PID != 0 && r.queue.machine.samples == 0 {
		return nil, fmt.Errorf("the recording has no samples of process %d; see which it has with 'perf report --sort pid', or leave out "+hint.PID, o.PID)
	}
	return &Recording{Files: r.files.counted(), options: o, events: r.events.all, warnings: r.warnings(), samples: r.queue.machine.samples}, nil
}

// reader is the state of one Read.
type reader struct {
	ctx     context.Context
	options Options
	in      *stream
	events  events
	files   files
	queue   queue
	defects
}

func newReader(ctx context.Context, in io.Reader, o Options) *reader {
	return &reader{ctx: ctx, options: o, in: newStream(in), files: newFiles(), queue: queue{machine: newMachine(), room: queueRoom}}
}

// defects is what a readable recording lacks.
type defects struct {
	cutShort, unfinished bool
	// The kernel reports losses as they happen, and newer perfs sum them up again at the end.
	lostRecords, lostSamples uint64
	strays                   uint64 // samples of no known event
}

func (r *reader) warnings() []string {
	var all []string
	if r.unfinished {
		all = append(all, "perf did not finish the recording, so its last samples and its list of build-ids are missing")
	} else if r.cutShort {
		all = append(all, fmt.Sprintf("the recording is cut short at offset %#x; what comes before is used", r.in.offset))
	}
	if lost := max(r.lostRecords, r.lostSamples); lost > 0 {
		all = append(all, fmt.Sprintf("perf lost %d samples; give it larger buffers with -m, or sample less often", lost))
	}
	if r.strays > 0 {
		all = append(all, fmt.Sprintf("%d samples belong to no event of the recording, and are left out", r.strays))
	}
	if r.queue.late > 0 {
		all = append(all, fmt.Sprintf("%d changes of mappings came too far out of order, so some samples may be missed or misplaced; give perf smaller buffers with -m", r.queue.late))
	}
	return all
}
