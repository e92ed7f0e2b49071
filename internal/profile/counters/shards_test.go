package counters

import (
	"bytes"
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// spread returns the example as version 2, with its counts in the last of three shards.
func spread() (counting, transfers) {
	c, want := example()
	le := binary.LittleEndian
	le.PutUint32(c.data[8:], version)
	copy(c.data[hashOffset:], hashOf(c.data[:le.Uint64(c.data[24:])]))
	c.data = append(c.data, make([]byte, 3*c.shape.CountsSize)...)
	for at := uint64(0); at < c.shape.usedSize(); at += 8 {
		if count := le.Uint64(c.data[c.shape.CountsOffset+at:]); count > 1 && !c.shape.isKey(at) {
			c.add(at, 1-count)
			c.add(3*c.shape.CountsSize+at, count-1)
		}
	}
	return c, want
}

func TestShardsAddUpAsVersion1Does(t *testing.T) {
	plain, _ := example()
	sharded, want := spread()
	if v := plain.data[8]; v != 1 {
		t.Fatalf("a file without shards has version %d", v)
	}
	if got, err := readTransfers(sharded.data); err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	path := filepath.Join(t.TempDir(), "profile")
	must(t, os.WriteFile(path, sharded.data, 0o600))
	handle, err := os.Open(path)
	must(t, err)
	defer handle.Close()
	mapped, err := ReadProfileFor([32]byte{0xff}, handle, int64(len(sharded.data)))
	must(t, err)
	if old, err := ReadProfile(bytes.NewReader(plain.data), path, 0); err != nil || !reflect.DeepEqual(mapped, old) {
		t.Errorf("got %+v, and from version 1 %+v, %v", mapped, old, err)
	}

	must(t, Reset(path))
	after, err := os.ReadFile(path)
	must(t, err)
	if got, err := readTransfers(after); err != nil || len(got) > 0 {
		t.Errorf("after a reset: %v, %v", got, err)
	}
}

func TestDamagedShardsAreAnError(t *testing.T) {
	c, _ := spread()
	for want, data := range map[string][]byte{
		"cut short": c.data[:len(c.data)-8],
		"more than": slices.Concat(c.data, make([]byte, MaxShards*c.shape.CountsSize)),
	} {
		if _, err := readTransfers(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
