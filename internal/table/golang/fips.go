package golang

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/reason"
	"github.com/gobolt/gobolt/internal/table"
)

// From Go 1.24 on, the linker sums the code and data of the FIPS 140 module, and the program may check that at start-up.
// The module moves as one piece, so that it differs from the input only as another link of it would, and is summed again.

// The section is a magic, the sum, its own address, and the start and end of four ranges. The first is the code.
const (
	fipsSection    = ".go.fipsinfo"
	fipsSumOffset  = 16
	fipsBoundsAt   = fipsSumOffset + sha256.Size + wordSize
	fipsRangeCount = 4
)

type fipsInfo struct {
	sum, bounds addr.In
	ranges      [fipsRangeCount]addr.Range
	// holds says that the input's sum is right. A wrong one must stay so.
	holds bool
}

func (t *Tables) readFIPS(in *table.Input) error {
	s := t.Section(fipsSection)
	if s == nil || t.BytesAt(s.Start, fipsBoundsAt+fipsRangeCount*2*wordSize) == nil {
		return nil
	}
	info := &fipsInfo{sum: s.Start + fipsSumOffset, bounds: s.Start + fipsBoundsAt}
	var contents [fipsRangeCount][]byte
	for i := range info.ranges {
		at := info.bounds + addr.In(i)*2*wordSize
		info.ranges[i] = addr.Range{Start: t.Pointer(at), End: t.Pointer(at + wordSize)}
		contents[i] = t.BytesAt(info.ranges[i].Start, int(info.ranges[i].Size()))
	}
	code := info.ranges[0]
	if code.Size() == 0 {
		return nil
	}
	if !isEntry(in.Program, code.Start) || !isEntry(in.Program, code.End) {
		return fmt.Errorf("section %q gives the FIPS module bounds at which no Go function starts; use the file as the linker wrote it", s.Name)
	}
	info.holds = bytes.Equal(fipsSum(contents), t.BytesAt(info.sum, sha256.Size))
	t.fips = info
	withEndMark := addr.Range{Start: code.Start, End: code.End + 1}
	in.KeepTogether(withEndMark, reason.Checksummed)
	for _, frag := range in.FragmentsIn(withEndMark) {
		frag.NoProbes = true
	}
	return nil
}

func (t *Tables) writeFIPS(out *table.Output) {
	if t.fips == nil || !t.fips.holds {
		return
	}
	var contents [fipsRangeCount][]byte
	for i, r := range t.fips.ranges {
		if start := out.Map.Exact(r.Start); r.Size() > 0 && t.BytesAt(r.Start, int(r.Size())) != nil {
			contents[i] = out.Bytes(addr.OutRange{Start: start, End: start + addr.Out(r.Size())})
		}
	}
	copy(out.Old(t.fips.sum), fipsSum(contents))
}

func fipsSum(contents [fipsRangeCount][]byte) []byte {
	sum := hmac.New(sha256.New, make([]byte, sha256.Size))
	sum.Write([]byte("go fips object v1\n"))
	for _, content := range contents {
		sum.Write(binary.BigEndian.AppendUint64(nil, uint64(len(content))))
		sum.Write(content)
	}
	return sum.Sum(nil)
}
