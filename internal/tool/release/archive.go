package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"path"
	"time"
)

// file is a member of an archive. It is a symbolic link if it has a target.
type file struct {
	name, target string
	data         []byte
	executable   bool
}

// archive packs files under one folder. It records no owner or time, so the same source gives the same bytes.
func archive(folder string, files []file) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	w := tar.NewWriter(compressor)
	for _, f := range files {
		header := tar.Header{
			Name: path.Join(folder, f.name), Mode: 0o644, Size: int64(len(f.data)),
			ModTime: time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC), // tar warns of the year 1970
		}
		switch {
		case f.target != "":
			header.Typeflag, header.Linkname, header.Mode = tar.TypeSymlink, f.target, 0o777
		case f.executable:
			header.Mode = 0o755
		}
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(w.Close(), compressor.Close())
	return packed.Bytes(), err
}
