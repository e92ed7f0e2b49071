// Package preagg reads the pre-aggregated text that perf2bolt takes with --pa:
// counts by address, one record a line.
//
//	B from to count mispredicted    a taken branch
//	F start last count              a run without a taken branch; f and r are entered from outside
//	T from to last count            a taken branch and the run behind it; R if it is a return
//	E event                         the event of the samples that follow
//	S address count                 a sample
//
// An address is hexadecimal, after "BUILD-ID:" or "X:" if it names its file.
package preagg

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/profile/trace"
)

const (
	// MaxLineLength is the most bytes that a line may have, with its ending.
	MaxLineLength = 64 << 10
	// MaxEvents is the most event names that a file may have.
	MaxEvents = 256

	recordTypes = "BFfrTRES"
)

// Is reports whether a file that starts with head is pre-aggregated text.
func Is(head []byte) bool {
	words := wordsOf(nil, string(lines.First(head)))
	return len(words) > 1 && isRecordType(words[0]) && words[1][0] != ':'
}

func isRecordType(word string) bool { return len(word) == 1 && strings.Contains(recordTypes, word) }

// wordsOf appends the words of a line that come before any comment.
func wordsOf(words []string, line string) []string {
	for word := range strings.FieldsSeq(line) {
		if word[0] == '#' {
			break
		}
		words = append(words, word)
	}
	return words
}

// Read returns what the text says of f. name is the text's file, for messages.
func Read(in io.Reader, name string, f *input.File) (*trace.Trace, error) {
	note, _ := f.BuildID()
	program := record{buildID: hex.EncodeToString(note.Desc)}
	if first := f.Segment(elf.PT_LOAD); first != nil && f.Type == elf.ET_DYN {
		program.base = first.Addr
	}
	return read(in, name, program)
}

func read(in io.Reader, name string, program record) (*trace.Trace, error) {
	r := reader{Trace: trace.New(), record: program, entered: map[addr.In]uint64{}}
	if err := lines.Each(in, name, MaxLineLength, r.readLine); err != nil {
		return nil, err
	}
	// The file may have a branch record for the same arrivals.
	for at, count := range r.entered {
		arrival := trace.Branch{From: trace.Outside, To: at}
		r.addBranch(arrival, trace.Taken{Count: count - min(count, r.Branches[arrival].Count)})
	}
	if len(r.Samples)+len(r.Branches)+len(r.Runs) > 0 {
		return r.Trace, nil
	}
	if r.foreignID != "" {
		return nil, fmt.Errorf("%s: no record is of this program: its build-id is %q, and the records have %s", name, r.buildID, lines.Quote(r.foreignID))
	}
	return nil, fmt.Errorf("%s: the profile is empty: it has no counts within the program", name)
}

// reader adds records to a trace.
type reader struct {
	*trace.Trace
	record
	entered map[addr.In]uint64 // how many runs say that they came to a place from outside
	buffer  []string
}

func (r *reader) readLine(line []byte, _ int) error {
	r.buffer = wordsOf(r.buffer[:0], string(line))
	if len(r.buffer) > 0 {
		r.words = r.buffer[1:]
		r.add(r.buffer[0])
	}
	return r.err
}

func (r *reader) add(recordType string) {
	switch recordType {
	case "B":
		branch := trace.Branch{From: r.address("source"), To: r.address("target")}
		r.addBranch(branch, trace.Taken{Count: r.count("count"), Mispredicted: r.count("misprediction count")})
	case "F", "f", "r":
		run := trace.Run{Start: r.address("start"), Last: r.address("end")}
		count := r.count("count")
		r.addRun(run, count)
		if recordType != "F" {
			r.entered[run.Start] = sum(r.entered[run.Start], count)
		}
	case "T", "R":
		branch := trace.Branch{From: r.address("source"), To: r.address("target")}
		run := trace.Run{Start: branch.To, Last: r.address("end")}
		taken := trace.Taken{Count: r.count("count")}
		if len(r.words) > 0 {
			taken.Mispredicted = r.count("misprediction count")
		}
		r.addBranch(branch, taken)
		r.addRun(run, taken.Count)
	case "E":
		r.addEvent(r.word("event name"))
	case "S":
		r.addSample(r.address("address"), r.count("count"))
	default:
		r.fail("%s is not a record type; expected B, F, f, r, T, R, E or S", lines.Quote(recordType))
	}
	if len(r.words) > 0 {
		r.fail("unexpected %s at the end of the %s record", lines.Quote(r.words[0]), recordType)
	}
}

func (r *reader) addBranch(b trace.Branch, t trace.Taken) {
	if t.Count > 0 && (b.From != trace.Outside || b.To != trace.Outside) {
		old := r.Branches[b]
		r.Branches[b] = trace.Taken{Count: sum(old.Count, t.Count), Mispredicted: sum(old.Mispredicted, t.Mispredicted)}
	}
}

func (r *reader) addRun(run trace.Run, count uint64) {
	if count > 0 && run.Start != trace.Outside && run.Last != trace.Outside {
		r.Runs[run] = sum(r.Runs[run], count)
	}
}

func (r *reader) addSample(at addr.In, count uint64) {
	if count > 0 && at != trace.Outside {
		r.Samples[at] = sum(r.Samples[at], count)
	}
}

// addEvent keeps the names sorted, so that the order of records changes nothing.
func (r *reader) addEvent(name string) {
	if i, found := slices.BinarySearch(r.Events, name); !found {
		r.Events = slices.Insert(r.Events, i, name)
	}
	if len(r.Events) > MaxEvents {
		r.fail("the file names more than %d events", MaxEvents)
	}
}

// sum stops at the largest count that llvm-bolt reads.
func sum(a, b uint64) uint64 {
	const most = math.MaxInt64
	return min(min(a, most)+min(b, most), most)
}
