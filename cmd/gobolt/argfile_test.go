package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTextFilesOfArguments(t *testing.T) {
	arguments := func(path string) ([]string, error) { return expandArgumentFiles([]string{"@" + path}) }
	patterns := func(path string) (all []string, err error) {
		err = new(settings).listFile(addPattern(&all))(path)
		return all, err
	}
	for _, c := range []struct {
		read        func(string) ([]string, error)
		text, fault string
	}{
		{arguments, "\ufeff'f'\r\n\"g\"", ""},
		{arguments, "f \\\n  g\n", ""},
		{arguments, "f \\\r\n  g\r\n", ""},
		{arguments, "f\n'g\n-verify\n", "' in line 2 is never closed"},
		{arguments, "\xff\xfef\x00", "UTF-16"},
		{patterns, "\ufefff \r\n\r\n\ufeffg", ""},
		{patterns, "f\rg\r", ":1: lines end with a carriage return"},
		{patterns, "f\x00\n\x00g\x00", ":1: the file is UTF-16"},
		{patterns, "f\ng(\n", ":2: error parsing regexp"},
	} {
		path := filepath.Join(t.TempDir(), "list")
		if err := os.WriteFile(path, []byte(c.text), 0o666); err != nil {
			t.Fatal(err)
		}
		got, err := c.read(path)
		if c.fault == "" && (err != nil || !slices.Equal(got, []string{"f", "g"})) {
			t.Errorf("%q gives %q, %v", c.text, got, err)
		}
		if c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault) || !strings.Contains(err.Error(), path)) {
			t.Errorf("%q gives %v, want %q", c.text, err, c.fault)
		}
	}
}

func FuzzQuotedWords(f *testing.F) {
	f.Add("a 'b c' \"d\\\"\" \\\r\n e")
	f.Fuzz(func(t *testing.T, text string) {
		if words, _ := quotedWords(text); slices.Contains(words, "") {
			t.Errorf("%q has an empty word", text)
		}
	})
}
