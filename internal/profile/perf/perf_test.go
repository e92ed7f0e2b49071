package perf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"

	"github.com/gobolt/gobolt/internal/profile/perf/perftest"
)

func code(path string, start uint64) perftest.Mapping {
	return perftest.Mapping{Start: start, Size: 0x1000, Path: path}
}

// started returns a recording in which process 1 has /a at 0x1000.
func started(branches bool) *perftest.Recording {
	r := perftest.New(branches)
	r.Exec(1, "a")
	r.Map(1, code("/a", 0x1000))
	return r
}

// typical has two files, build-ids and rounds.
func typical(branches bool) *perftest.Recording {
	r := started(branches)
	r.Map(1, perftest.Mapping{Start: 0x8000, Size: 0x2000, Offset: 0x3000, Path: "/b"})
	r.Identify(perftest.User, "/a", []byte{0xaa, 0xbb})
	for range 3 {
		r.Sample(1, 0x1010, perftest.Branch{From: 0x1020, To: 0x1004}, perftest.Branch{From: 0x1008, To: 0x1010})
		r.EndRound()
	}
	r.Sample(1, 0x9004)
	return r
}

const typicalSamples = "/a+10:3 /b+4004:1"

func read(t *testing.T, data []byte) *Recording {
	t.Helper()
	r, err := Read(t.Context(), bytes.NewReader(data), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func listed(r *Recording, add func(f *File, entry func(format string, args ...any))) string {
	var all []string
	for _, f := range r.Files {
		add(f, func(format string, args ...any) {
			all = append(all, f.Path+strings.ReplaceAll(fmt.Sprintf(format, args...), "7fffffffffffffff", "out"))
		})
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func samplesOf(r *Recording) string {
	return listed(r, func(f *File, entry func(string, ...any)) {
		for offset, count := range f.samples {
			entry("+%x:%d", offset, count)
		}
	})
}

// branchesOf lists FROM>TO:COUNT,MISPREDICTED and START-LAST:COUNT.
func branchesOf(r *Recording) string {
	return listed(r, func(f *File, entry func(string, ...any)) {
		for b, taken := range f.branches {
			entry("+%x>%x:%d,%d", b.from, b.to, taken.Count, taken.Mispredicted)
		}
		for run, count := range f.runs {
			entry("+%x-%x:%d", run.from, run.to, count)
		}
	})
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// compress packs all records into one open zstd frame, cut into chunks of a size.
func compress(t testing.TB, r *perftest.Recording, kind recordKind, size int) *perftest.Recording {
	var packed bytes.Buffer
	encoder, err := zstd.NewWriter(&packed, zstd.WithWindowSize(zstd.MinWindowSize))
	if err != nil {
		t.Fatal(err)
	}
	_, err = encoder.Write(slices.Concat(r.Records...))
	if err := errors.Join(err, encoder.Flush()); err != nil {
		t.Fatal(err)
	}
	r.Records = nil
	for chunk := range slices.Chunk(packed.Bytes(), size) {
		if kind == kindCompressed2 {
			chunk = slices.Concat(perftest.Words(uint64(len(chunk))), chunk, make([]byte, -len(chunk)&7))
		}
		r.Add(uint32(kind), 0, chunk)
		r.EndRound()
	}
	return r
}

func forms(t testing.TB) map[string][]byte {
	return map[string][]byte{
		"file":            typical(false).File(),
		"pipe":            typical(false).Pipe(),
		"injected":        typical(false).InjectedFile(),
		"branches":        typical(true).File(),
		"compressed file": compress(t, typical(false), kindCompressed, 7).File(),
		"compressed pipe": compress(t, typical(true), kindCompressed2, 45).Pipe(),
	}
}

func TestEveryFormReadsAlike(t *testing.T) {
	for name, data := range forms(t) {
		t.Run(name, func(t *testing.T) {
			whole := bytes.NewReader(data)
			r, err := Read(t.Context(), struct {
				io.Reader
				io.ReaderAt
			}{iotest.OneByteReader(whole), whole}, Options{})
			if err != nil {
				t.Fatal(err)
			}
			expect(t, samplesOf(r), typicalSamples)
			expect(t, fmt.Sprintf("%x %s %q", r.Files[0].BuildID, r.events[0].name, r.warnings), "aabb cpu-clock:u []")
		})
	}
}

func TestMappings(t *testing.T) {
	for _, c := range []struct {
		name, want string
		record     func(*perftest.Recording)
	}{
		{"a child inherits, and then goes its own way", "/a+1:1 /a+3:1 /b+2:1", func(r *perftest.Recording) {
			r.Fork(1, 2, 2)
			r.Sample(2, 0x1001)
			r.Map(2, code("/b", 0x1000))
			r.Sample(2, 0x1002)
			r.Sample(1, 0x1003)
		}},
		{"a parent's later mapping is not the child's", "/a+1:1", func(r *perftest.Recording) {
			r.Fork(1, 2, 2)
			r.Map(1, code("/b", 0x1000))
			r.Sample(2, 0x1001)
		}},
		{"exec forgets", "", func(r *perftest.Recording) {
			r.Exec(1, "b")
			r.Sample(1, 0x1001)
		}},
		{"a process lasts until its last thread", "/a+1:1", func(r *perftest.Recording) {
			r.Fork(1, 1, 5)
			r.Exit(1, 1)
			r.Sample(1, 0x1001)
			r.Exit(1, 5)
			r.Sample(1, 0x1002)
		}},
		{"a pid is used again", "", func(r *perftest.Recording) {
			r.Fork(9, 1, 1)
			r.Sample(1, 0x1001)
		}},
		{"a mapping cuts a hole", "/a+3ff:1 /a+500:1 /b+0:1", func(r *perftest.Recording) {
			r.Map(1, perftest.Mapping{Start: 0x1400, Size: 0x100, Path: "/b"})
			for _, ip := range []uint64{0xfff, 0x13ff, 0x1400, 0x1500, 0x2000} {
				r.Sample(1, ip)
			}
		}},
		{"generated code hides a file", "", func(r *perftest.Recording) {
			r.Map(1, code("//anon", 0x1000))
			r.Sample(1, 0x1001)
		}},
		{"code on huge pages is still the file's", "/b+200001:1", func(r *perftest.Recording) {
			r.Map(1, perftest.Mapping{Start: hugePage, Size: 3 * hugePage, Path: "/b"})
			r.Map(1, perftest.Mapping{Start: 2 * hugePage, Size: hugePage, Path: "//anon"})
			r.Sample(1, 2*hugePage+1)
		}},
		{"time decides, not the order in the file", "/a+1:1 /b+2:1", func(r *perftest.Recording) {
			r.Now = 30
			r.Sample(1, 0x1002)
			r.EndRound()
			r.Now = 20
			r.Map(1, code("/b", 0x1000))
			r.Now = 10
			r.Sample(1, 0x1001)
		}},
		{"the kernel counts from its symbol", "[kernel.kallsyms]+40:1", func(r *perftest.Recording) {
			r.MapKernel(0xffffffff9a200000, 0x1000)
			r.Sample(7, 0xffffffff9a200040)
		}},
		{"a guest's addresses are not ours", "", func(r *perftest.Recording) {
			const guestUser = 5
			r.Add(uint32(kindSample), guestUser, perftest.Words(0x1001, perftest.Pair(1, 1), 9))
		}},
		{"unknown records and tracing data are passed over", "/a+1:1", func(r *perftest.Recording) {
			r.Add(200, 0, perftest.Words(1))
			r.Add(uint32(kindTracingData), 0, perftest.Words(16))
			r.Records = append(r.Records, make([]byte, 16))
			r.Sample(1, 0x1001)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := started(false)
			c.record(r)
			expect(t, samplesOf(read(t, r.Pipe())), c.want)
		})
	}
}

func TestTwoBuildsAtOnePath(t *testing.T) {
	r := perftest.New(false)
	for _, id := range []byte{1, 2, 2} {
		r.Map(1, perftest.Mapping{Start: 0x1000, Size: 0x1000, Path: "/a", BuildID: []byte{id}})
		r.Sample(1, 0x1000)
	}
	expect(t, listed(read(t, r.File()), func(f *File, entry func(string, ...any)) { entry("=%x:%d", f.BuildID, f.total) }), "/a=01:1 /a=02:2")
}

func TestBranchStacks(t *testing.T) {
	const kernel = 0xffffffff81000000
	type stack = []perftest.Branch
	for _, c := range []struct {
		name, want string
		stack
	}{
		{"runs lie between entries", "/a+10>20:1,1 /a+20-28:1 /a+28>4:1,0",
			stack{{From: 0x1010, To: 0x1020, Mispredicted: true}, {From: 0x1028, To: 0x1004}}},
		{"a call to another file", "/a+10>out:1,0 /a+out>15:1,0 /b+0-8:1 /b+8>out:1,0 /b+out>0:1,0",
			stack{{From: 0x1010, To: 0x8000}, {From: 0x8008, To: 0x1015}}},
		{"no run goes backwards", "/a+10>20:1,0 /a+18>4:1,0", stack{{From: 0x1010, To: 0x1020}, {From: 0x1018, To: 0x1004}}},
		{"an interrupt is no branch", "/a+10>20:1,0 /a+20-28:1 /a+28>4:1,0",
			stack{{From: 0x1010, To: 0x1020}, {From: 0x1024, To: kernel}, {From: kernel + 9, To: 0x1024}, {From: 0x1028, To: 0x1004}}},
		{"an empty entry ends a run", "/a+10>20:1,0 /a+28>4:1,0", stack{{From: 0x1010, To: 0x1020}, {}, {From: 0x1028, To: 0x1004}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := started(true)
			r.Map(1, code("/b", 0x8000))
			r.Sample(1, 0x1004, c.stack...)
			expect(t, branchesOf(read(t, r.File())), c.want)
		})
	}
}

func TestStacksThatLackBranchesAreNotUsed(t *testing.T) {
	const onlyCalls = 1 << 4
	for _, filter := range []uint64{onlyCalls, branchCallStack} {
		r := typical(true)
		r.Events[0].BranchFilter = filter
		got := read(t, r.File())
		expect(t, samplesOf(got)+branchesOf(got), typicalSamples)
	}
}

func TestFieldsBeforeTheStack(t *testing.T) {
	r := started(true)
	r.Events[0].Fields |= perftest.Period | perftest.Read | perftest.Callchain | perftest.Raw
	r.Events[0].ReadFormat = readGroup | readTimeEnabled | readID
	r.Events[0].BranchFilter |= branchHWIndex
	r.Add(uint32(kindSample), perftest.User,
		perftest.Words(0x1004, perftest.Pair(1, 1), 9, 1000),
		perftest.Words(2, 77, 5, 1, 6, 2),       // a group of two counters
		perftest.Words(3, 7, 8, 9),              // the call chain
		perftest.Words(perftest.Pair(12, 1), 2), // raw data
		perftest.Words(1, 31, 0x1010, 0x1020, 0))
	expect(t, branchesOf(read(t, r.File())), "/a+10>20:1,0")
}

func TestEventsWithDifferentFields(t *testing.T) {
	const common = perftest.Identifier | perftest.TID | perftest.Time
	r := &perftest.Recording{Events: []perftest.Event{{Name: "dummy", Fields: common}, {Name: "my event", Fields: common | perftest.IP}}}
	r.Add(uint32(kindMmap), perftest.User, perftest.Words(perftest.Pair(1, 1), 0x1000, 0x1000, 0, '/'|'a'<<8, perftest.Pair(1, 1), 5, 1))
	for _, s := range []struct{ id, ip, time uint64 }{{2, 0x1001, 4}, {2, 0x1002, 6}, {3, 0x1003, 7}} {
		r.Add(uint32(kindSample), perftest.User, perftest.Words(s.id, s.ip, perftest.Pair(1, 1), s.time))
	}
	got := read(t, r.File())
	expect(t, samplesOf(got)+" "+got.Files[0].sampleEvents[0].name, "/a+2:1 my_event")
	expectWarning(t, got, "1 samples belong to no event")
}

func expectWarning(t *testing.T, r *Recording, want string) {
	t.Helper()
	if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], want) {
		t.Errorf("warnings are %q, want one with %q", r.warnings, want)
	}
}

func TestLossesAreReportedOnce(t *testing.T) {
	r := typical(false)
	r.Add(uint32(kindLost), 0, perftest.Words(1, 40))
	r.Add(uint32(kindLostSamples), 0, perftest.Words(40))
	expectWarning(t, read(t, r.File()), "perf lost 40 samples")
}

func patched(data []byte, offset int, value uint64) []byte {
	le.PutUint64(data[offset:], value)
	return data
}

func TestUnfinishedRecording(t *testing.T) {
	data := typical(false).File()
	end := le.Uint64(data[40:]) + le.Uint64(data[48:])
	got := read(t, append(patched(data, 48, 0)[:end], make([]byte, 64)...))
	expect(t, samplesOf(got), typicalSamples)
	expectWarning(t, got, "perf did not finish")
}

func TestErrors(t *testing.T) {
	with := func(kind recordKind, body ...uint64) []byte {
		r := typical(true)
		r.Add(uint32(kind), perftest.User, perftest.Words(body...))
		return r.File()
	}
	file := func() []byte { return typical(false).File() }
	for want, data := range map[string][]byte{
		"big-endian":                   append([]byte(bigEndianMagic), make([]byte, 8)...),
		"not a recording":              make([]byte, 200),
		"inside its header":            file()[:50],
		"cannot have 17 bytes":         patched(file(), 8, 17),
		"are not entries of 0 bytes":   patched(file(), 16, 0),
		"records cannot lie at":        patched(file(), 40, 1<<60),
		"runs past the end":            patched(file(), 48, 12),
		"is a directory":               patched(file(), 72, 1<<featureDirectory),
		"must be read from a regular":  typical(false).InjectedFile(),
		"smaller than its own header":  append(typical(false).Pipe(), make([]byte, 8)...),
		"too short for its fields":     with(kindSample, 0x1000, 1, 9, 1<<61),
		"processor trace":              with(kindAuxInfo, 1),
		"compressed records before of": with(kindCompressed, 1, 2, 3),
	} {
		_, err := Read(t.Context(), bytes.NewBuffer(data), Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error is %v, want one with %q", err, want)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Read(ctx, bytes.NewReader(typical(false).File()), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("error is %v", err)
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestMemoryDoesNotGrowWithSamples(t *testing.T) {
	allocated := func(samples int) uint64 {
		r := started(true)
		for i := range uint64(samples) {
			r.Sample(1, 0x1000+i%256, perftest.Branch{From: 0x1800, To: 0x1000 + i%256})
			if i%1000 == 0 {
				r.EndRound()
			}
		}
		data := r.File()
		return allocatedBy(func() { read(t, data) })
	}
	if few, many := allocated(10_000), allocated(100_000); many > few*12/10 {
		t.Errorf("allocated %d bytes, and %d for ten times the samples", few, many)
	}
}

func TestQueueWithoutRoundsKeepsToItsRoom(t *testing.T) {
	const samples, room = 1000, 40 * sampleCost
	q := queue{machine: newMachine(), room: room}
	a, b := &File{}, &File{}
	mapped := func(f *File) mmap { return mmap{mapping: mapping{start: 0x1000, end: 0x2000, file: f}, pid: 1} }
	q.addChange(1, mapped(a))
	for time := timestamp(2); time < 2+samples; time++ {
		q.addSample(sample{time: time, ip: 0x1000, pid: 1}, nil)
		if time == 610 {
			q.addChange(602, mapped(b))
		}
		if waiting := len(q.samples) * sampleCost; waiting > room {
			t.Fatalf("%d bytes wait", waiting)
		}
	}
	q.addChange(5, comm{})
	q.drain()
	expect(t, fmt.Sprint(a.total, b.total, q.late), "600 400 1")
}

func TestCutFilesAreErrorsOrWarnings(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(forms(t))) {
		data := forms(t)[name]
		for size := range len(data) {
			r := readDamaged(t, data[:size])
			// A pipe that ends between records is whole, as far as anyone can tell.
			if r != nil && len(r.warnings) == 0 && !strings.Contains(name, "pipe") {
				t.Errorf("%s cut to %d of %d bytes passes for whole", name, size, len(data))
			}
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	for _, data := range forms(t) {
		for at := range data {
			for _, value := range []byte{0, 0xff} {
				if data[at] != value {
					readDamaged(t, slices.Concat(data[:at], []byte{value}, data[at+1:]))
				}
			}
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, data := range forms(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { readDamaged(t, data) })
}

// readDamaged checks that any error is one line, and that no size in the file is believed. It returns nil after an error.
func readDamaged(t *testing.T, data []byte) (r *Recording) {
	t.Helper()
	limit := uint64(2<<20 + 1000*len(data))
	if bytes.Contains(data, []byte("\x28\xb5")) { // the start of zstd's magic
		limit += 3 * maxWindow
	}
	var err error
	if allocated := allocatedBy(func() { r, err = Read(t.Context(), bytes.NewReader(data), Options{}) }); allocated > limit {
		t.Errorf("allocated %d bytes for %x", allocated, data)
	}
	if err != nil && (strings.Contains(err.Error(), "\n") || strings.HasSuffix(err.Error(), "EOF")) {
		t.Errorf("error %q for %x", err, data)
	}
	return r
}

func TestWrongPathsDoNotCount(t *testing.T) {
	const wrongPath, notSpeculated, rightPath = 1, 2, 3
	r := started(true)
	r.Sample(1, 0x1050,
		perftest.Branch{From: 0x1001, To: 0x1010, Spec: notSpeculated},
		perftest.Branch{From: 0x1014, To: 0x1800, Spec: wrongPath},
		perftest.Branch{From: 0x1020, To: 0x1040, Spec: rightPath, Mispredicted: true},
		perftest.Branch{From: 0x1044, To: 0x1900, Spec: wrongPath})
	expect(t, branchesOf(read(t, r.File())), "/a+10-20:1 /a+1>10:1,0 /a+20>40:1,1")
}

func TestSpreadAccountsForEverySample(t *testing.T) {
	r := typical(false)
	r.Map(1, perftest.Mapping{Start: hugePage, Size: hugePage, Path: "//anon"})
	r.Sample(1, hugePage+1)
	r.Sample(1, 0x5000)
	var spread Spread
	for range 2 {
		spread.Add(read(t, r.File()))
	}
	expect(t, fmt.Sprint(spread.Total, spread.Rest()), "12 [{/a 6} {[unknown] 4} {/b 2}]")
}
