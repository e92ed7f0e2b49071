package unwind

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/cursor"
)

// An OutCallSite is a CallSite to be written.
type OutCallSite struct {
	Range  addr.OutRange
	Pad    addr.Out // 0: none
	Action uint64
}

// AppendLSDA appends the LSDA for the FDE that covers fn to buf, whose first
// byte has address bufAddr. The sites must ascend inside fn; a may be nil if
// none has an action. The LSDA starts at len(buf) and needs no alignment.
func AppendLSDA(buf []byte, bufAddr addr.Out, fn addr.OutRange, sites []OutCallSite, a *Actions) ([]byte, error) {
	if a == nil {
		a = &Actions{encoding: cursor.Omit}
	}
	if err := checkSites(fn, sites, a); err != nil {
		return nil, fmt.Errorf("LSDA for %v: %w", fn.Start, err)
	}
	// Offsets are signed if a pad lies below the function. An LPStart would do
	// too, but Rust's personality routine long misread a PC-relative one. So it
	// is written only for a pad at offset 0, which would read as no pad.
	padBase, siteEncoding := fn.Start, cursor.ULEB128
	if slices.ContainsFunc(sites, func(s OutCallSite) bool { return s.Pad == fn.Start }) {
		for _, site := range sites {
			if site.Pad != 0 {
				padBase = min(padBase, site.Pad-1)
			}
		}
	} else if slices.ContainsFunc(sites, func(s OutCallSite) bool { return s.Pad != 0 && s.Pad < fn.Start }) {
		siteEncoding = cursor.SData4
	}
	var siteTable []byte
	for fields := range siteFields(sites, fn.Start, padBase) {
		for _, field := range fields[:3] {
			if siteEncoding == cursor.ULEB128 {
				siteTable = cursor.AppendULEB(siteTable, field)
				continue
			}
			if uint64(int32(field)) != field {
				return nil, fmt.Errorf("LSDA for %v: a landing pad is out of reach", fn.Start)
			}
			siteTable = binary.LittleEndian.AppendUint32(siteTable, uint32(field))
		}
		siteTable = cursor.AppendULEB(siteTable, fields[3])
	}
	sitesSize := uint64(len(siteTable))

	w := writer{buf: buf, addr: bufAddr}
	if padBase == fn.Start {
		w.encoding(cursor.Omit)
	} else {
		w.encoding(pcRel4)
		w.pointer(pcRel4, padBase)
	}
	w.encoding(a.encoding)
	if a.encoding != cursor.Omit {
		tablesSize := len(a.records) + len(a.types)*a.encoding.Size(outPointerSize)
		w.uleb(1 + ulebSize(sitesSize) + sitesSize + uint64(tablesSize))
	}
	w.encoding(siteEncoding)
	w.uleb(sitesSize)
	w.buf = append(w.buf, siteTable...)
	w.actions(a)
	if w.err != nil {
		return nil, fmt.Errorf("LSDA for %v: %w", fn.Start, w.err)
	}
	return w.buf, nil
}

func checkSites(fn addr.OutRange, sites []OutCallSite, a *Actions) error {
	covered := fn.Start
	for _, site := range sites {
		if r := site.Range; r.Start < covered || r.End < r.Start || r.End > fn.End {
			return fmt.Errorf("call site at %v is out of order or outside the function", r.Start)
		}
		if site.Action != 0 && !a.records.has(site.Action-1) {
			return fmt.Errorf("call site at %v has the unknown action %d", site.Range.Start, site.Action)
		}
		covered = site.Range.End
	}
	return nil
}

// siteFields yields the numbers of the call-site table. It joins touching
// sites that do the same, and leaves out empty ones.
func siteFields(sites []OutCallSite, start, padBase addr.Out) iter.Seq[[4]uint64] {
	return func(yield func([4]uint64) bool) {
		for i := 0; i < len(sites); {
			site := sites[i]
			for i++; i < len(sites) && site.continuesWith(sites[i]); i++ {
				site.Range.End = sites[i].Range.End
			}
			if site.Range.Size() == 0 {
				continue
			}
			var pad uint64
			if site.Pad != 0 {
				pad = uint64(site.Pad - padBase)
			}
			if !yield([...]uint64{uint64(site.Range.Start - start), site.Range.Size(), pad, site.Action}) {
				return
			}
		}
	}
}

func (s OutCallSite) continuesWith(next OutCallSite) bool {
	return s.Range.End == next.Range.Start && s.Pad == next.Pad && s.Action == next.Action
}

func ulebSize(v uint64) uint64 { return uint64(bits.Len64(v|1)+6) / 7 }

func (w *writer) actions(a *Actions) {
	for _, e := range a.records {
		w.u8(e.value)
	}
	// Types are indexed backwards from where the specifications start.
	for i := len(a.types) - 1; i >= 0; i-- {
		w.pointer(a.encoding, a.types[i].value.Unmoved())
	}
	for _, e := range a.specs {
		w.u8(e.value)
	}
}
