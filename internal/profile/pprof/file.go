// Package pprof reads CPU profiles in pprof's format, and finds their stacks in a program.
package pprof

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/profile"
	proto "github.com/google/pprof/profile"
)

// The library takes up to a hundred times a record's bytes for it, so both are bounded.
const (
	// MaxSize is the most bytes that a profile may have once it is decompressed.
	MaxSize = 64 << 20
	// MaxRecords is the most stacks, locations, functions and strings that it may have together.
	MaxRecords = 2 << 20
)

const gzipMagic = "\x1f\x8b"

// textForm starts what Go's servers send for ?debug=1. None of those is a CPU profile.
var textForm = regexp.MustCompile(`^(?:(heap|goroutine|threadcreate|goroutineleak) profile: |--- (mutex|contention):\n)`)

// Is reports whether a file that starts with head is one of pprof's, of any kind. The format has no magic number.
func Is(head []byte) bool {
	if bytes.HasPrefix(head, []byte(gzipMagic)) {
		stream, err := gzip.NewReader(bytes.NewReader(head))
		if err != nil {
			return false
		}
		head, _ = io.ReadAll(io.LimitReader(stream, int64(len(head))+1024)) // it may well be cut short
	}
	// Text may pass for fields by chance, but has no such byte: the key of a message's first number.
	const firstKey, leastFields = 1 << 3, 2
	count, isValid := countFields(head)
	return textForm.Match(head) || isValid && count >= leastFields && bytes.IndexByte(head, firstKey) >= 0
}

// countFields reports whether data starts a profile's message. The last field may be cut short.
func countFields(data []byte) (count int, isValid bool) {
	const (
		number, sized   = 0, 2
		lastField       = 15
		strings, period = 6, 11
		comments        = 13
	)
	for ; len(data) > 0; count++ {
		field, form := data[0]>>3, data[0]&7
		isSized := field <= strings || field == period
		if field == 0 || field > lastField || form != number && form != sized || (form == sized) != isSized && field != comments {
			return count, false
		}
		value, size := binary.Uvarint(data[1:])
		if size <= 0 {
			return count, size == 0
		}
		data = data[1+size:]
		if form == sized {
			data = data[min(value, uint64(len(data))):]
		}
	}
	return count, true
}

// Recording is a CPU profile.
type Recording struct {
	parsed *proto.Profile
	// column is that of the samples' values, which are divided by unit.
	column int
	unit   int64
}

// Read reads a file for which Is holds, and refuses any other kind of profile.
func Read(in io.Reader) (*Recording, error) {
	data, err := inflate(in)
	if err != nil {
		return nil, err
	}
	if kind := textForm.FindSubmatch(data); kind != nil {
		return nil, wrongKind(string(kind[1]) + string(kind[2]))
	}
	if count, _ := countFields(data); count > MaxRecords {
		return nil, fmt.Errorf("the pprof profile has more than %d records; merge fewer runs into it", MaxRecords)
	}
	parsed, err := proto.ParseUncompressed(data)
	if err == nil {
		err = parsed.CheckValid()
	}
	if err != nil {
		return nil, fmt.Errorf("the pprof profile is damaged or cut short (%s); collect it again", lines.Quote(err.Error()))
	}
	return newRecording(parsed)
}

func inflate(in io.Reader) ([]byte, error) {
	buffered := bufio.NewReader(in)
	in = buffered
	damaged := func(err error) error {
		return fmt.Errorf("the pprof profile is damaged or cut short (%w); collect it again, and let the program stop profiling before it exits", err)
	}
	if magic, _ := buffered.Peek(len(gzipMagic)); string(magic) == gzipMagic {
		stream, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, damaged(err)
		}
		in = stream
	}
	data, err := io.ReadAll(io.LimitReader(in, MaxSize+1))
	if err != nil {
		return nil, damaged(err)
	}
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the pprof profile has more than %d MiB when decompressed; merge fewer runs into it", MaxSize>>20)
	}
	return data, nil
}

func newRecording(parsed *proto.Profile) (*Recording, error) {
	var types []string
	for _, t := range parsed.SampleType {
		types = append(types, t.Type)
	}
	r := &Recording{parsed: parsed, column: slices.Index(types, "samples"), unit: 1}
	cpu := slices.Index(types, "cpu")
	if cpu < 0 && (r.column < 0 || parsed.PeriodType == nil || parsed.PeriodType.Type != "cpu") {
		return nil, wrongKind(strings.Join(types, ", "))
	}
	if r.column < 0 {
		r.column = cpu
		r.unit = max(1, parsed.Period)
	}
	if slices.ContainsFunc(parsed.Sample, func(s *proto.Sample) bool { return s.Value[r.column] < 0 }) {
		return nil, errors.New("the pprof profile has negative counts, as a difference of two has; give one of those")
	}
	return r, nil
}

func wrongKind(kind string) error {
	return fmt.Errorf("is a pprof profile of %s, not of CPU time; take one from /debug/pprof/profile, pprof.StartCPUProfile or go test -cpuprofile", lines.Quote(kind))
}

// countOf is the number of times that a stack was seen.
func (r *Recording) countOf(s *proto.Sample) uint64 {
	value := s.Value[r.column]
	return uint64(max(value/r.unit, min(value, 1)))
}

// stackOf leaves out the routine that Go's runtime enters to preempt a goroutine. Its signal and the
// profiler's often come together, and the time is then that of the instruction which it interrupted.
func stackOf(s *proto.Sample) []*proto.Location {
	if stack := s.Location; len(stack) > 1 && len(stack[0].Line) > 0 && nameOf(stack[0].Line[0]) == "runtime.asyncPreempt" {
		return stack[1:]
	}
	return s.Location
}

// Paths returns the files that the profiled processes had mapped, each once.
func (r *Recording) Paths() []string {
	var paths []string
	for _, m := range r.parsed.Mapping {
		paths = append(paths, m.File)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// ByFunction returns the samples as far as they can be told without the program: all at the start of their function.
func (r *Recording) ByFunction() *profile.Profile {
	prof := &profile.Profile{Events: []string{event}}
	for _, s := range r.parsed.Sample {
		stack := stackOf(s)
		if len(stack) == 0 {
			continue
		}
		at := profile.Outside
		if frames := stack[0].Line; len(frames) > 0 {
			at = prof.Declare(cmp.Or(nameOf(frames[len(frames)-1]), profile.NoSymbolName))
		}
		prof.Samples = append(prof.Samples, profile.Sample{At: at, Count: r.countOf(s)})
	}
	prof.Compact()
	return prof
}

const event = "cpu"

// nameOf prefers the linker's name, as pprof may have shortened the other.
func nameOf(line proto.Line) string { return cmp.Or(line.Function.SystemName, line.Function.Name) }

// Add adds the stacks of another recording.
func (r *Recording) Add(other *Recording) error {
	sum, err := proto.Merge([]*proto.Profile{r.parsed, other.parsed})
	if err != nil {
		return errors.New("counts in other units than the first profile; give them one by one")
	}
	r.parsed = sum
	return nil
}

// Write writes the recording in pprof's format.
func (r *Recording) Write(out io.Writer) error { return r.parsed.Write(out) }
