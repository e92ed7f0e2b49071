// Package perftest writes perf.data files for tests. It shares no code with the
// reader, and the whole-program tests have perf itself read what it writes.
package perftest

import (
	"encoding/binary"
	"slices"
)

// The bits of an event's Fields.
const (
	IP         = 1 << 0
	TID        = 1 << 1
	Time       = 1 << 2
	Read       = 1 << 4
	Callchain  = 1 << 5
	ID         = 1 << 6
	Period     = 1 << 8
	Raw        = 1 << 10
	Branches   = 1 << 11
	Identifier = 1 << 16
)

// The privilege levels of a record.
const (
	Kernel = 1
	User   = 2
)

// AnyUserBranch is the BranchFilter of "perf record -j any,u".
const AnyUserBranch = 1<<3 | 1<<0

// Event is something that is sampled. Its id is its position, counted from 1.
type Event struct {
	Name                             string
	Fields, ReadFormat, BranchFilter uint64
}

// Branch is an entry of a branch stack.
type Branch struct {
	From, To     uint64
	Mispredicted bool
	// Spec is 0 if unknown, 1 on a wrong path, and 2 or 3 on the right one.
	Spec uint64
}

// Mapping is a range of a file in memory.
type Mapping struct {
	Start, Size, Offset uint64
	Path                string
	BuildID             []byte // as "perf record --buildid-mmap" gives it
}

// Recording gathers records. All but those given to Add have the fields that New chose.
type Recording struct {
	Events  []Event
	Records [][]byte
	// Now is the time of the next record, and goes up by itself.
	Now      uint64
	buildIDs [][]byte
}

// New returns a recording of one event, with or without branch stacks.
func New(branches bool) *Recording {
	e := Event{Name: "cpu-clock:u", Fields: IP | TID | Time}
	if branches {
		e.Fields = e.Fields | Branches
		e.BranchFilter = AnyUserBranch
	}
	return &Recording{Events: []Event{e}, Now: 1}
}

// Words encodes 64-bit numbers.
func Words(values ...uint64) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint64(data, v)
	}
	return data
}

// Pair is the word that holds two 32-bit numbers.
func Pair(first, second uint32) uint64 { return uint64(first) | uint64(second)<<32 }

func padded(text string) []byte { return append([]byte(text), make([]byte, 8-len(text)%8)...) }

func record(kind uint32, misc uint16, parts ...[]byte) []byte {
	body := slices.Concat(parts...)
	return append(Words(Pair(kind, uint32(misc)|uint32(8+len(body))<<16)), body...)
}

// Add adds any record.
func (r *Recording) Add(kind uint32, misc uint16, parts ...[]byte) {
	r.Records = append(r.Records, record(kind, misc, parts...))
}

func (r *Recording) stamp(pid, tid uint32) []byte {
	r.Now++
	return Words(Pair(pid, tid), r.Now-1)
}

// Map maps code into a process.
func (r *Recording) Map(pid uint32, m Mapping) {
	const readAndRun, private, hasBuildID = 5, 2, 1 << 14
	misc, identity := uint16(User), make([]byte, 24)
	if m.BuildID != nil {
		misc = misc | hasBuildID
		identity[0] = byte(copy(identity[4:], m.BuildID))
	}
	r.Add(10, misc, Words(Pair(pid, pid), m.Start, m.Size, m.Offset), identity, Words(Pair(readAndRun, private)), padded(m.Path), r.stamp(pid, pid))
}

// MapModule places the code of a kernel module.
func (r *Recording) MapModule(path string, start, size uint64) {
	const nobody = ^uint32(0)
	r.Add(1, Kernel, Words(Pair(nobody, 0), start, size, 0), padded(path), Words(0, 0))
}

// MapKernel places the kernel, whose symbol _text is at start.
func (r *Recording) MapKernel(start, size uint64) {
	const nobody = ^uint32(0)
	r.Add(1, Kernel, Words(Pair(nobody, 0), start, size, start), padded("[kernel.kallsyms]_text"), Words(0, 0))
}

// Exec starts a new program in a process.
func (r *Recording) Exec(pid uint32, name string) {
	r.Add(3, User|1<<13, Words(Pair(pid, pid)), padded(name), r.stamp(pid, pid))
}

// Fork starts a process, or a thread if pid is the parent's.
func (r *Recording) Fork(parent, pid, tid uint32) {
	r.Add(7, 0, Words(Pair(pid, parent), Pair(tid, parent), r.Now), r.stamp(parent, parent))
}

// Exit ends a thread.
func (r *Recording) Exit(pid, tid uint32) {
	r.Add(4, 0, Words(Pair(pid, pid), Pair(tid, tid), r.Now), r.stamp(pid, tid))
}

// EndRound says that all processors' buffers have been emptied once more.
func (r *Recording) EndRound() { r.Add(68, 0) }

// Sample adds a sample. Its branches are given oldest first.
func (r *Recording) Sample(pid uint32, ip uint64, branches ...Branch) {
	misc, stack := uint16(User), []byte(nil)
	if int64(ip) < 0 {
		misc = Kernel
	}
	if r.Events[0].Fields&Branches != 0 {
		stack = Words(uint64(len(branches)))
	}
	for _, b := range slices.Backward(branches) {
		flags := uint64(2)
		if b.Mispredicted {
			flags = 1
		}
		stack = append(stack, Words(b.From, b.To, flags|b.Spec<<24)...)
	}
	r.Add(9, misc, Words(ip), r.stamp(pid, pid), stack)
}

// Identify lists the build-id of a file.
func (r *Recording) Identify(privilege uint16, path string, id []byte) {
	const hasSize = 1 << 15
	entry := make([]byte, 28)
	binary.LittleEndian.PutUint32(entry, ^uint32(0))
	entry[24] = byte(copy(entry[4:24], id))
	r.buildIDs = append(r.buildIDs, record(67, privilege|hasSize, entry, padded(path), make([]byte, 4)))
}

const attrSize = 112

func (e Event) attr() []byte {
	const software, period, sampleIDAll = 1, 1000, 1 << 18
	attr := Words(Pair(software, attrSize), 0, period, e.Fields, e.ReadFormat, sampleIDAll, 0, 0, 0, e.BranchFilter)
	return append(attr, make([]byte, attrSize-len(attr))...)
}

func (r *Recording) eventNames() []byte {
	names := Words(Pair(uint32(len(r.Events)), attrSize))
	for i, e := range r.Events {
		names = slices.Concat(names, e.attr(), Words(Pair(1, uint32(len(padded(e.Name))))), padded(e.Name), Words(uint64(i+1)))
	}
	return names
}

// Pipe returns the recording as perf writes it to a pipe.
func (r *Recording) Pipe() []byte {
	parts := [][]byte{[]byte("PERFILE2"), Words(16)}
	for i, e := range r.Events {
		parts = append(parts, record(64, 0, e.attr(), Words(uint64(i+1))))
	}
	parts = append(parts, record(80, 0, Words(12), r.eventNames()))
	return slices.Concat(slices.Concat(parts, r.buildIDs, r.Records)...)
}

// File returns the recording as perf writes it to a file.
func (r *Recording) File() []byte { return r.file(false) }

// InjectedFile returns the recording with its events at the end, as "perf inject" makes a file of a pipe.
func (r *Recording) InjectedFile() []byte { return r.file(true) }

func (r *Recording) file(eventsLast bool) []byte {
	const headerSize, entrySize, hasBuildIDs, hasNames, hasBranches = 104, attrSize + 16, 1 << 2, 1 << 12, 1 << 15
	size := func(data []byte) uint64 { return uint64(len(data)) }
	file := make([]byte, headerSize)
	var table uint64
	addEvents := func() {
		ids := size(file)
		for i := range r.Events {
			file = append(file, Words(uint64(i+1))...)
		}
		table = size(file)
		for i, e := range r.Events {
			file = slices.Concat(file, e.attr(), Words(ids+8*uint64(i), 8))
		}
	}
	if !eventsLast {
		addEvents()
	}
	start, records := size(file), slices.Concat(r.Records...)
	features, sections := uint64(hasBuildIDs|hasNames), [][]byte{slices.Concat(r.buildIDs...), r.eventNames()}
	if r.Events[0].Fields&Branches != 0 {
		features = features | hasBranches
		sections = append(sections, nil)
	}
	file = append(file, records...)
	at := size(file) + 16*uint64(len(sections))
	for _, s := range sections {
		file = append(file, Words(at, size(s))...)
		at = at + size(s)
	}
	file = append(file, slices.Concat(sections...)...)
	if eventsLast {
		addEvents()
	}
	copy(file, slices.Concat([]byte("PERFILE2"), Words(headerSize, entrySize, table, entrySize*uint64(len(r.Events)), start, size(records), 0, 0, features)))
	return file
}
