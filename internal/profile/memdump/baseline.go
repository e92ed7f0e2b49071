package memdump

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/gobolt/gobolt/internal/atomicfile"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// A kernel's memory cannot be written from outside. So a reset stores the counts as they are, in a
// baseline, and a collection subtracts them. docs/formats.md describes the file.

const baselineMagic = "gobolt baseline\x01"

// Snapshot is the counts at one moment.
type Snapshot struct {
	id   [sha256.Size]byte // of the instrumented file
	boot bootSigns
	// Counts has the counters, and from tableOffset on the table of targets.
	Counts      []byte
	tableOffset uint64
	// textLead is how much further a module's code was moved than its counters.
	textLead uint64
}

// bootSigns are hashes of random values that last for one boot: the running kernel's boot id,
// and then those in Locator.Boot. One that is not known, or not made yet, is zeros.
type bootSigns [1 + maxBootValues][sha256.Size]byte

const maxBootValues = 3

func signOf(value []byte) (sign [sha256.Size]byte) {
	if len(bytes.Trim(value, "\x00")) == 0 {
		return sign
	}
	return sha256.Sum256(value)
}

// compare returns how many signs both have that are equal, and how many that are not.
func (b *bootSigns) compare(other *bootSigns) (same, different int) {
	var unknown [sha256.Size]byte
	for i := range b {
		switch {
		case b[i] == unknown || other[i] == unknown:
		case b[i] == other[i]:
			same++
		default:
			different++
		}
	}
	return same, different
}

// BaselinePath names the baseline of an instrumented file.
func BaselinePath(instrumented string) string { return instrumented + ".baseline" }

// store writes the snapshot as a baseline.
func (s *Snapshot) store(path string) error {
	if s.boot == (bootSigns{}) {
		return fmt.Errorf("%s: not written, as nothing in the dump tells this boot from another; reset on the running kernel itself", path)
	}
	if _, err := readBaseline(path); err != nil {
		return err
	}
	data := append([]byte(baselineMagic), s.id[:]...)
	for _, sign := range s.boot {
		data = append(data, sign[:]...)
	}
	data = append(data, s.Counts...)
	sum := sha256.Sum256(data)
	return atomicfile.WriteFile(path, append(data, sum[:]...), 0o666)
}

// readBaseline returns nil if there is none.
func readBaseline(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var data []byte
	if err == nil && info.Mode().IsRegular() && info.Size() <= 2*maxCounters {
		data, err = os.ReadFile(path)
	}
	if err == nil && !bytes.HasPrefix(data, []byte(baselineMagic)) {
		err = fmt.Errorf("%s: is not the baseline of a reset, but has its name; move it away", path)
	}
	return data, err
}

// sinceReset subtracts the baseline at path, if there is one.
func (s *Snapshot) sinceReset(path string) error {
	stored, err := readBaseline(path)
	if err != nil || stored == nil {
		return err
	}
	if err := s.subtract(stored); err != nil {
		return fmt.Errorf("%s: %w; reset again, or delete it to count from boot", path, err)
	}
	return nil
}

func (s *Snapshot) subtract(stored []byte) error {
	body := stored[:max(0, len(stored)-sha256.Size)]
	if sum := sha256.Sum256(body); !bytes.HasSuffix(stored, sum[:]) {
		return errors.New("the baseline is damaged")
	}
	c := cursor.New("baseline", body, binary.LittleEndian)
	c.Skip(uint64(len(baselineMagic)))
	id := c.Bytes(sha256.Size)
	var boot bootSigns
	for i := range boot {
		copy(boot[i][:], c.Bytes(sha256.Size))
	}
	before := c.Bytes(c.Remaining())
	switch same, different := s.boot.compare(&boot); {
	case !bytes.Equal(id, s.id[:]) || len(before) != len(s.Counts):
		return errors.New("the reset was of another instrumented file")
	case different > 0:
		return errors.New("the reset was in another boot, or another load of the module")
	case same == 0:
		return errors.New("nothing shows that the reset was in this boot")
	}
	le := binary.LittleEndian
	for at := uint64(0); at+wordSize <= uint64(len(before)); at += wordSize {
		was, now := le.Uint64(before[at:]), le.Uint64(s.Counts[at:])
		isKey := at >= s.tableOffset && (at-s.tableOffset)%SlotSize != 0
		if isKey && was != 0 && was != now || !isKey && was > now {
			return errors.New("the counts do not go on from those at the reset")
		}
		if !isKey {
			le.PutUint64(s.Counts[at:], now-was)
		}
	}
	return nil
}
