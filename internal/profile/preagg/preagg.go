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
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/format/lines"
	"github.com/gobolt/gobolt/internal/profile"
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
func Read(in io.Reader, name string, f *input.File) (*profile.Profile, error) {
	note, _ := f.BuildID()
	program := record{buildID: hex.EncodeToString(note.Desc)}
	if first := f.Segment(elf.PT_LOAD); first != nil && f.Type == elf.ET_DYN {
		program.base = first.Addr
	}
	return read(in, name, program)
}

func read(in io.Reader, name string, program record) (*profile.Profile, error) {
	r := reader{Profile: new(profile.Profile), record: program, entered: map[addr.In]uint64{}}
	if err := lines.Each(in, name, MaxLineLength, r.readLine); err != nil {
		return nil, err
	}
	r.addArrivals()
	r.Compact()
	if r.Len() > 0 {
		return r.Profile, nil
	}
	if r.foreignID != "" {
		return nil, fmt.Errorf("%s: no record is of this program: its build-id is %q, and the records have %s", name, r.buildID, lines.Quote(r.foreignID))
	}
	return nil, fmt.Errorf("%s: the profile is empty: it has no counts within the program", name)
}

// reader adds records to a profile.
type reader struct {
	*profile.Profile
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
	r.CompactIfGrown()
	return r.err
}

func (r *reader) add(recordType string) {
	switch recordType {
	case "B":
		r.addBranch(profile.Branch{From: r.address("source"), To: r.address("target"), Count: r.count("count"), Mispredicted: r.count("misprediction count")})
	case "F", "f", "r":
		run := profile.Run{Start: r.address("start"), Last: r.address("end"), Count: r.count("count")}
		r.addRun(run)
		if recordType != "F" {
			r.entered[run.Start] = profile.AddCounts(r.entered[run.Start], run.Count)
		}
	case "T", "R":
		branch := profile.Branch{From: r.address("source"), To: r.address("target")}
		last := r.address("end")
		branch.Count = r.count("count")
		if len(r.words) > 0 {
			branch.Mispredicted = r.count("misprediction count")
		}
		r.addBranch(branch)
		r.addRun(profile.Run{Start: branch.To, Last: last, Count: branch.Count})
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

func (r *reader) addBranch(b profile.Branch) {
	if b.Count > 0 && (b.From != profile.Outside || b.To != profile.Outside) {
		r.AddBranch(b)
	}
}

func (r *reader) addRun(run profile.Run) {
	if run.Count > 0 && run.Start != profile.Outside && run.Last != profile.Outside {
		r.Runs = append(r.Runs, run)
	}
}

func (r *reader) addSample(at addr.In, count uint64) {
	if count > 0 && at != profile.Outside {
		r.Samples = append(r.Samples, profile.Sample{At: at, Count: count})
	}
}

// addArrivals adds a branch from outside for the runs that were entered so, unless the file has one for them.
func (r *reader) addArrivals() {
	for _, b := range r.Branches {
		if b.From == profile.Outside {
			r.entered[b.To] -= min(r.entered[b.To], b.Count)
		}
	}
	for at, count := range r.entered {
		r.addBranch(profile.Branch{From: profile.Outside, To: at, Count: count})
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
