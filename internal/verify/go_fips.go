package verify

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"

	"github.com/gobolt/gobolt/internal/addr"
)

// fipsMarkPrefix starts the names of the records that mark the two ends of the FIPS 140 module's code.
const fipsMarkPrefix = "go:textfips"

// checkFIPSSum does the self-check of Go's FIPS 140 module. A sum that was wrong is data like any other, and must stay.
func (p *pair) checkFIPSSum() {
	const sumField = 16
	s := p.old.Section(".go.fipsinfo")
	if s == nil {
		return
	}
	sum := addr.Range{Start: s.Start + sumField, End: s.Start + sumField + sha256.Size}
	oldSize, held := p.golang.was.fipsSumHolds(sum)
	if !held {
		return
	}
	p.claim(sum)
	p.checked("sums of Go's FIPS module", 1)
	if size, holds := p.golang.now.fipsSumHolds(sum); !holds || size != oldSize {
		p.differ(sum.Start, "the FIPS module would fail its self-check, or that covers other bytes")
	}
}

// fipsSumHolds also returns how many bytes are summed. The sum is followed by one word, and the bounds of four ranges.
func (g goFile) fipsSumHolds(sum addr.Range) (size uint64, holds bool) {
	const ranges = 4
	mac := hmac.New(sha256.New, make([]byte, sha256.Size))
	mac.Write([]byte("go fips object v1\n"))
	for i := range addr.In(ranges) {
		bounds := sum.End + goWord + 2*goWord*i
		r := addr.Range{Start: g.Pointer(bounds), End: g.Pointer(bounds + goWord)}
		mac.Write(binary.BigEndian.AppendUint64(nil, r.Size()))
		if r.Start < r.End {
			mac.Write(g.BytesAt(r.Start, int(r.Size())))
		}
		size += r.Size()
	}
	return size, bytes.Equal(mac.Sum(nil), g.BytesAt(sum.Start, sha256.Size))
}
