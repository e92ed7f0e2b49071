package counters

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

func TestMappedFileReadsLikeACopy(t *testing.T) {
	c, _ := example()
	flipped := bytes.Clone(c.data)
	flipped[IDSize+sectionHeaderSize] ^= 1
	for name, data := range map[string][]byte{"whole": c.data, "flipped": flipped, "short": c.data[:len(c.data)-1], "headless": c.data[:IDSize-1]} {
		path := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(path, data, 0o600))
		handle, err := os.Open(path)
		must(t, err)
		defer handle.Close()
		want, wantErr := ReadProfile(bytes.NewReader(data), path, 0)
		got, err := ReadProfileFor([32]byte{0xff}, handle, int64(len(data)))
		if (err == nil) != (name == "whole") || fmt.Sprint(err) != fmt.Sprint(wantErr) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v, %v", name, got, err, want, wantErr)
		}
	}
}
