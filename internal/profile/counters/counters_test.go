package counters

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/addrmap"
	"github.com/gobolt/gobolt/internal/profile"
)

// counting is a file that a test counts into as the runtime would.
type counting struct {
	data  []byte
	shape Shape
}

func newCounting(d *Description) counting {
	head, shape := d.Encode()
	data := make([]byte, shape.CountsOffset+shape.CountsSize)
	copy(data, head)
	return counting{data, shape}
}

func (c counting) add(offset, n uint64) {
	word := c.data[c.shape.CountsOffset+offset:]
	binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)+n)
}

func (c counting) addTarget(counter uint64, fromBase uint32, n uint64) {
	key := (counter+1)<<32 | uint64(fromBase)
	for i := key * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		at := c.shape.TableOffset() + slotSize*(i%uint64(c.shape.Slots))
		if held := binary.LittleEndian.Uint64(c.data[c.shape.CountsOffset+at:]); held == 0 || held == key {
			c.add(at, key-held)
			c.add(at+8, n)
			return
		}
	}
}

type transfers map[[2]addr.In]uint64

func readTransfers(data []byte) (transfers, error) {
	f, err := Read(bytes.NewReader(data), 0)
	if err != nil {
		return nil, err
	}
	got := transfers{}
	return got, f.Branches(func(b profile.Branch) { got[[2]addr.In{b.From, b.To}] += b.Count })
}

// example has a function that calls another three times, and jumps to it twice
// through a pointer. The other is also entered four times from elsewhere.
func example() (counting, transfers) {
	caller := Graph{Nodes: 2, Edges: []Edge{{To: 1, Target: 0x10}, {From: 1, Source: 0x18, How: ByTargets}}, Calls: []Call{{1, 0x12, 0x20}}}
	callee := Graph{Nodes: 2, Edges: []Edge{{To: 1, Target: 0x20, How: Counted}, {From: 1}}}
	c := newCounting(&Description{
		Symbols: []profile.Symbol{{Range: addr.Range{Start: 0x10, End: 0x1a}, Name: "f"}, {Range: addr.Range{Start: 0x20, End: 0x21}, Name: "g/1"}},
		Graphs:  [][]byte{caller.Append(nil), callee.Append(nil)}, Counters: 2,
		Slots: 2, Base: 8, Moves: addrmap.Redirects{{Out: 0x100, In: 0x20}}, Code: [32]byte{0xc0, 0xde}, PageSize: 256,
	})
	c.add(0, 1)
	c.addTarget(0, 0x100-8, 2)
	c.add(8, 9)
	return c, transfers{{0, 0x10}: 3, {0x12, 0x20}: 3, {0x18, 0}: 1, {0x18, 0x20}: 2, {0, 0x20}: 4}
}

func TestVersion1(t *testing.T) {
	want := strings.Join(strings.Fields(`
		7f676f626f6c7400 01000000 02000000 02000000 00000000 bc00000000000000 0001000000000000 0001000000000000
		921c59cd249fb1441d083d47bb4a32a9
		01000000 2000000000000000 c0de000000000000000000000000000000000000000000000000000000000000
		02000000 0b00000000000000 02 100a0166 100103672f31
		03000000 0500000000000000 08 01 800220
		04000000 1c00000000000000 010e 02 02 08000110 06007f08 01 017a20  010a 02 02 09000120 00007f 00`), "")
	c, transfers := example()
	head := c.data[:binary.LittleEndian.Uint64(c.data[24:])]
	if got := hex.EncodeToString(head); got != want {
		t.Errorf("the head is\n%s, not\n%s", got, want)
	}
	if c.shape.OverflowOffset() != 16 || c.shape.TableOffset() != 64 {
		t.Errorf("the overflow count is at %d and the table at %d", c.shape.OverflowOffset(), c.shape.TableOffset())
	}
	if got, err := readTransfers(c.data); err != nil || !maps.Equal(got, transfers) {
		t.Errorf("got %v, %v; want %v", got, err, transfers)
	}
}

// seal gives an edited head its right hash.
func seal(data []byte) {
	if len(data) < IDSize {
		return
	}
	if size := binary.LittleEndian.Uint64(data[24:]); size >= IDSize && size <= uint64(len(data)) {
		copy(data[hashOffset:], hashOf(data[:size]))
	}
}

func TestUnknownSectionIsSkipped(t *testing.T) {
	c, want := example()
	head := appendSection(c.data[:binary.LittleEndian.Uint64(c.data[24:])], 99, func(b []byte) []byte { return append(b, "later"...) })
	binary.LittleEndian.PutUint64(c.data[24:], uint64(len(head)))
	seal(c.data)
	if got, err := readTransfers(c.data); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestDamageIsAnError(t *testing.T) {
	c, _ := example()
	expect := func(data []byte, want string) {
		t.Helper()
		if _, err := readTransfers(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	for size := range c.data {
		expect(c.data[:size], "cut short")
	}
	expect(append(slices.Clone(c.data), 0), "longer")
	for i := range binary.LittleEndian.Uint64(c.data[24:]) {
		changed := slices.Clone(c.data)
		changed[i] ^= 2
		expect(changed, "profile")
		if i == 8 {
			expect(changed, "version 3")
		}
	}
	c.addTarget(1, 0, 1)
	expect(c.data, "a slot belongs to no")

	cycle := Graph{Nodes: 2, Edges: []Edge{{To: 1}, {From: 1}, {From: 1, To: 1, How: Counted}}}
	c = newCounting(&Description{Graphs: [][]byte{cycle.Append(nil)}, Counters: 1})
	c.add(0, 1)
	expect(c.data, "cycle")
}

func TestCallThatReturnsTwice(t *testing.T) {
	g := Graph{Nodes: 3, Edges: []Edge{
		{To: 1, Target: 0x10, How: Counted}, {From: 1}, {From: 1, To: 2, Source: 0x14, Target: 0x18}, {From: 2, How: Counted},
	}}
	c := newCounting(&Description{Graphs: [][]byte{g.Append(nil)}, Counters: 2})
	c.add(0, 1)
	c.add(8, 5)
	want := transfers{{0, 0x10}: 1, {0x14, 0x18}: 5}
	if got, err := readTransfers(c.data); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestResetUnderAMapping(t *testing.T) {
	c, _ := example()
	c.add(c.shape.OverflowOffset(), 1)
	path := filepath.Join(t.TempDir(), "p")
	must(t, os.WriteFile(path, c.data, 0o644))
	f, err := os.Open(path)
	must(t, err)
	defer f.Close()
	mapped, err := unix.Mmap(int(f.Fd()), 0, len(c.data), unix.PROT_READ, unix.MAP_SHARED)
	must(t, err)
	defer unix.Munmap(mapped)

	must(t, Reset(path))
	want, _ := example()
	clear(want.data[want.shape.CountsOffset:])
	want.addTarget(0, 0x100-8, 0)
	if !bytes.Equal(mapped, want.data) {
		t.Errorf("the mapping holds\n%x, not\n%x", mapped, want.data)
	}
}

func TestAwaitWaitsForTheCreator(t *testing.T) {
	c, _ := example()
	creator, err := os.Create(filepath.Join(t.TempDir(), "p"))
	must(t, err)
	must(t, unix.Flock(int(creator.Fd()), unix.LOCK_EX))
	creator.Write(c.data[:100])
	reader, err := os.Open(creator.Name())
	must(t, err)
	defer reader.Close()
	time.AfterFunc(20*time.Millisecond, func() {
		creator.Write(c.data[100:])
		creator.Close()
	})
	info, err := Await(reader)
	must(t, err)
	if info.Size() != int64(len(c.data)) {
		t.Errorf("saw %d of %d bytes", info.Size(), len(c.data))
	}
}

func FuzzRead(f *testing.F) {
	c, _ := example()
	f.Add(c.data)
	f.Fuzz(func(t *testing.T, data []byte) {
		data = slices.Clone(data)
		seal(data)
		if _, err := readTransfers(data); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("the error %q has several lines", err)
		}
	})
}
