package user

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/table"
)

// buildID gives the output an id of its own, of the same length. The old id
// stands for all that did not move, so only the rest is hashed.
type buildID struct{}

func (buildID) Read(*table.Input) error { return nil }

func (buildID) Write(out *table.Output) error {
	old, section := out.File.BuildID()
	if section == nil {
		return nil
	}
	hash := sha256.New()
	hash.Write(old.Desc)
	for i := range out.Map.Fragments {
		f := &out.Map.Fragments[i]
		hash.Write(binary.LittleEndian.AppendUint64(nil, uint64(f.Start)))
		hash.Write(out.Bytes(f.OutRange))
	}
	s := out.Of(section)
	if !s.Loaded() {
		s.Data = append([]byte(nil), s.Data...)
	}
	copy(s.Data[old.DescOffset:][:len(old.Desc)], hash.Sum(nil))
	return nil
}
