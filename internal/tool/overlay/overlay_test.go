package overlay

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func sample() *Manifest {
	return &Manifest{Files: []Entry{{Path: "/a\xff%41\r\n\ufffd", Links: []string{"/b/\xc3"}, Size: 1, Checksum: "00", Stamp: "1:2:3:4"}}}
}

func TestRoundTripWithCRLF(t *testing.T) {
	got, err := decode(bytes.ReplaceAll(sample().Encode(), []byte("\n"), []byte("\r\n")))
	if err != nil || !reflect.DeepEqual(got, sample()) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadManifests(t *testing.T) {
	cases := map[string]string{`{"version":2,"files":"new"}`: "newer gobolt", `{}`: "no version", `{"version":1`: "damaged"}
	for _, path := range []string{"", "/", "a", "/a/../b", "/a/%2E%2E/b", "/a//b", "/a%00", "/a%"} {
		cases[`{"version":1,"files":[{"checksum":"0","path":"`+path+`"}]}`] = "absolute path"
		cases[`{"version":1,"files":[{"checksum":"0","path":"/a","links":["`+path+`"]}]}`] = "absolute path"
	}
	for text, want := range cases {
		if _, err := decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestANoteHidesNoChange(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	path := filepath.Join(t.TempDir(), "large")
	write := func(b byte) {
		if err := os.WriteFile(path, bytes.Repeat([]byte{b}, 2<<20), 0o644); err != nil {
			t.Fatal(err)
		}
		os.Chtimes(path, time.Time{}, time.Unix(1000, 0))
		time.Sleep(30 * time.Millisecond)
	}
	write(1)
	e, err := Describe(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range []byte{1, 2, 1} {
		write(b)
		for range 2 {
			if e.Unchanged() != (b == 1) {
				t.Errorf("filled with %d, the file is misjudged", b)
			}
		}
	}
	if readNote(e.notePath()) == "" {
		t.Error("there is no note")
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(sample().Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := decode(data)
		if err != nil {
			return
		}
		for _, e := range m.Files {
			if CopyOf("/dir", e.Path) != "/dir"+e.Path {
				t.Errorf("%q escapes", e.Path)
			}
		}
		if again, err := decode(m.Encode()); err != nil || !bytes.Equal(again.Encode(), m.Encode()) {
			t.Errorf("it does not survive encoding: %v", err)
		}
	})
}
