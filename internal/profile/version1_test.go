package profile_test

import (
	"bytes"
	"encoding/hex"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/profile"
	"github.com/gobolt/gobolt/internal/profile/counters"
	"github.com/gobolt/gobolt/internal/profile/memdump"
)

// The files in testdata are what the first release wrote. Users keep such files, so never make these anew.

// readHex reads lines of the form "OFFSET: BYTES # comment". Bytes that no line gives are 0.
func readHex(t *testing.T, name string) (data []byte) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		place, digits, hasBytes := strings.Cut(line, ":")
		if !hasBytes {
			continue
		}
		offset, err := strconv.ParseInt(place, 16, 32)
		must(t, err)
		data = append(data, make([]byte, int(offset)-len(data))...)
		data, err = hex.AppendDecode(data, []byte(strings.Join(strings.Fields(digits), "")))
		must(t, err)
	}
	return data
}

func readStored(t *testing.T, file []byte) *profile.Profile {
	t.Helper()
	p, err := counters.ReadProfile(bytes.NewReader(file), "p", 0)
	must(t, err)
	return p
}

func TestVersion1CountersOpen(t *testing.T) {
	p := readStored(t, readHex(t, "v1-counted.hex"))
	outlines, err := p.Build.OutlinesAt([]addr.In{0x401019})
	must(t, err)
	if len(outlines) != 1 || len(outlines[0]) != 3 || outlines[0][0].Exact != 0x50f1 || outlines[0][2].Start != 0x401020 {
		t.Errorf("the outlines of step are %+v", outlines)
	}
	expectFdata(t, p, `0 [unknown] 0 1 _start 0 0 1
1 _start 0 1 main 0 0 1
1 main 1 1 main 6 0 1
1 main 6 1 step/1 0 0 5
1 main b 1 leaf 0 0 5
1 main 13 1 main 6 0 4
1 main 13 1 main 15 0 1
1 step/1 3 1 step/1 5 0 3
1 step/1 3 1 step/1 7 0 2
1 step/1 5 1 step/1 7 0 3
`)
}

func TestVersion1StoredCountsOpen(t *testing.T) {
	file := readHex(t, "v1-stored.hex")
	expectFdata(t, readStored(t, file), "no_lbr\n1 gone 2 3\n1 main 6 7\n")

	var again bytes.Buffer
	must(t, counters.WriteProfile(&again, readStored(t, file)))
	if !bytes.Equal(again.Bytes(), file) {
		t.Errorf("written again, the file is\n%s", hex.Dump(again.Bytes()))
	}
}

func TestVersion1KernelLocatorOpens(t *testing.T) {
	description := readHex(t, "v1-kernel-description.hex")
	l, err := memdump.ReadLocator(readHex(t, "v1-kernel-locator.hex"), description)
	must(t, err)

	// Raw memory, from the start of the kernel's text on.
	memory := make([]byte, 0x5000)
	copy(memory[0x1f0:], l.ID.Bytes)
	copy(memory[0x1000:], "Linux version 0\n")
	memory[0x4000] = 42
	snapshot, err := l.Collect(bytes.NewReader(memory), int64(len(memory)))
	must(t, err)
	file, err := counters.WithCounters(description, snapshot.Counts)
	must(t, err)
	expectFdata(t, readStored(t, file), "0 [unknown] 0 1 g 0 0 42\n")
}

// A stored file has made-up addresses for the names that its build lacks. More such names must get others.
func TestMergeKeepsUnknownNamesApart(t *testing.T) {
	p := readStored(t, readHex(t, "v1-stored.hex"))
	p.Add(parse(t, "no_lbr\n1 also_gone 2 10\n1 gone 2 1\n"))
	var sum bytes.Buffer
	must(t, counters.WriteProfile(&sum, p))
	expectFdata(t, readStored(t, sum.Bytes()), "no_lbr\n1 also_gone 2 10\n1 gone 2 4\n1 main 6 7\n")
}
