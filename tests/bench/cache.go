package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
)

// cached returns the path of a file that depends only on its label and on the
// contents of sources. It calls write if there is no such file yet.
func (b *bench) cached(label string, write func(path string) error, sources ...string) (string, error) {
	hash := sha256.New()
	for _, source := range sources {
		file, err := os.Open(source)
		if err != nil {
			return "", err
		}
		_, err = io.Copy(hash, file)
		file.Close()
		if err != nil {
			return "", err
		}
	}
	path := b.path("cache", fmt.Sprintf("%s.%.12x", label, hash.Sum(nil)))
	return path, makeOnce(path, write)
}

// makeOnce has write make a file unless it exists. An interrupted write leaves
// nothing under that name.
func makeOnce(path string, write func(path string) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := write(path + ".part"); err != nil {
		return err
	}
	return os.Rename(path+".part", path)
}
