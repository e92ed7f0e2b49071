package perf

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/gobolt/gobolt/internal/format/cursor"
)

// A feature is an optional description. In a file it is a section after the
// records, and in a pipe it is a record.
type feature uint64

const (
	featureBuildIDs   feature = 2
	featureEventNames feature = 12
	featureDirectory  feature = 24
	featureLimit      feature = 256
)

func (h header) has(f feature) bool { return h.features[f/64]>>(f%64)&1 != 0 }

// readFeatures reads the sections that follow a file's records.
func (r *reader) readFeatures(h header) error {
	if h.end == untilEOF || r.cutShort {
		return nil
	}
	err := r.readFeatureSections(h)
	if errors.Is(err, io.EOF) {
		r.cutShort = true
		return nil
	}
	return err
}

func (r *reader) readFeatureSections(h header) error {
	type entry struct {
		feature
		section
	}
	var wanted []entry
	for f := range featureLimit {
		if !h.has(f) {
			continue
		}
		if err := r.in.fill(sectionSize); err != nil {
			return err
		}
		c := cursor.New("features", r.in.take(sectionSize), le)
		if where := readSection(&c); where.size > 0 && (f == featureBuildIDs || f == featureEventNames) {
			wanted = append(wanted, entry{f, where})
		}
	}
	slices.SortFunc(wanted, func(a, b entry) int { return cmp.Compare(a.offset, b.offset) })
	for _, e := range wanted {
		data, err := r.in.section(e.section)
		if err == nil {
			err = r.readFeature(e.feature, data)
		}
		if err != nil {
			return fmt.Errorf("offset %#x: %w", e.offset, err)
		}
	}
	return nil
}

func (r *reader) readFeature(f feature, data []byte) error {
	switch f {
	case featureBuildIDs:
		return r.readBuildIDs(data)
	case featureEventNames:
		return r.readEventNames(data)
	}
	return nil
}

func (r *reader) readBuildIDs(data []byte) error {
	c := cursor.New("list of build-ids", data, le)
	for c.More() {
		c.Skip(4)
		misc, size := c.U16(), c.U16()
		body := c.Bytes(uint64(size) - recordHeaderSize)
		if c.Err() == nil && r.readBuildID(record{kindBuildID, misc, body}) != nil {
			c.Failf("an entry is too short")
		}
	}
	return c.Err()
}

func (r *reader) readBuildID(rec record) error {
	const idAt, sizeAt, pathAt = 4, 4 + maxBuildID, 28
	if len(rec.body) < pathAt {
		return errShort
	}
	id := rec.body[idAt:sizeAt]
	if rec.misc&miscBuildIDSize != 0 {
		id = id[:min(rec.body[sizeAt], maxBuildID)]
	}
	if !rec.mode().isForeign() {
		r.files.identify(text(rec.body[pathAt:]), rec.mode() == modeKernel, id)
	}
	return nil
}

// readEventNames reads a list that is in the order of the events themselves.
func (r *reader) readEventNames(data []byte) error {
	c := cursor.New("list of event names", data, le)
	count, attrSize := c.U32(), c.U32()
	for _, e := range r.events.all[:min(uint64(count), uint64(len(r.events.all)))] {
		c.Skip(uint64(attrSize))
		ids := c.U32()
		e.rename(text(c.Bytes(uint64(c.U32()))))
		c.Skip(8 * uint64(ids))
	}
	return c.Err()
}

// text returns a string that is padded with NULs.
func text(padded []byte) string {
	s, _, _ := bytes.Cut(padded, []byte{0})
	return string(s)
}
