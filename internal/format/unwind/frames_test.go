package unwind

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
)

const (
	// x86Rules puts the CFA at rsp+8 and the return address below it.
	x86Rules = "\x0c\x07\x08\x90\x01"
	// x86CIE is the body of a CIE whose FDEs have absolute 4-byte addresses.
	x86CIE = "\x01zR\x00\x01\x78\x10\x01\x03" + x86Rules
	// wideRange is the FDE fields for 0x1000..0x10001000, without augmentation data.
	wideRange = "\x00\x10\x00\x00\x00\x00\x00\x10\x00"
)

func appendRecord(frame []byte, id int, body string) []byte {
	frame = binary.LittleEndian.AppendUint32(frame, uint32(4+len(body)))
	return append(binary.LittleEndian.AppendUint32(frame, uint32(id)), body...)
}

func appendPair(frame []byte, cie, fde string) []byte {
	return appendRecord(appendRecord(frame, 0, cie), len(cie)+12, fde)
}

func fdeWith(program string) *FDE {
	return &must(Parse(section(0x500, appendPair(nil, x86CIE, wideRange+program)))).FDEs[0]
}

func firstState(program string) *State { return must(fdeWith(program).Rows())[0].State }

func variedFrame() []byte {
	frame := appendPair(nil, x86CIE, wideRange+"\x41\x0e\x10\x0a\x41\x0f\x03\x77\x08\x06\x41\x0b")
	frame = appendPair(append(frame, 0, 0, 0, 0), x86CIE+"\x00\x00", wideRange)
	frame = appendPair(frame, "\x03zPLRSBG\x00\x04\x78\x1e\x07\x83\x00\x30\x00\x00\x03\x03\x0c\x1f\x00", wideRange[:8]+"\x04\x00\x40\x00\x00\x41\x2d")
	// A CIE with a 64-bit length and no augmentation, and its FDE.
	frame = append(frame, "\xff\xff\xff\xff\x09\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x00\x01\x78\x10"...)
	return appendRecord(frame, 25, "\x00\x20\x00\x00\x00\x00\x00\x00\x10\x00\x00\x00\x00\x00\x00\x00")
}

func TestRecordForms(t *testing.T) {
	frames := must(Parse(section(0x500, variedFrame())))
	var out []OutFDE
	for _, f := range frames.FDEs {
		out = append(out, OutFDE{f.Unmoved(), f.CIE, f.LSDA.Unmoved(), f.Program})
	}
	frame, _, err := Encode(0x9000, out)
	if err != nil {
		t.Fatal(err)
	}
	for _, frames := range []*Frames{frames, must(Parse(section(0x9000, frame)))} {
		f := frames.FDEs
		if len(frames.CIEs) != 3 || len(f) != 4 || f[0].CIE != f[1].CIE {
			t.Fatalf("got %+v", frames)
		}
		if c := f[2].CIE; !c.Signal || !c.BKey || !c.Tagged || c.Personality != 0x3000 || !c.PersonalityEncoding.Indirect() || f[2].LSDA != 0x4000 {
			t.Errorf("got %+v with LSDA %v", c, f[2].LSDA)
		}
		if row := must(f[2].Rows())[1]; row.Start != 0x1004 || !row.State.signed {
			t.Errorf("got %+v at %v", row.State, row.Start)
		}
		if f[3].Range != (addr.Range{Start: 0x2000, End: 0x2010}) {
			t.Errorf("got %v", f[3].Range)
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestParseErrors(t *testing.T) {
	for want, frame := range map[string][]byte{
		".test+0x4: truncated": {9, 0, 0, 0, 0},
		"version 2":            appendRecord(nil, 0, "\x02"+x86CIE[1:]),
		`augmentation "zX"`:    appendRecord(nil, 0, strings.Replace(x86CIE, "R", "X", 1)),
		"FDE encoding 0x33":    appendRecord(nil, 0, strings.Replace(x86CIE, "\x03", "\x33", 1)),
		"alignment factors":    appendRecord(nil, 0, strings.Replace(x86CIE, "\x78", "\x00", 1)),
		"where there is none":  appendRecord(nil, 4, wideRange),
		"set_loc from 0x1000":  appendPair(nil, x86CIE, wideRange+"\x01\x10\x00\x00\x00"),
	} {
		_, err := Parse(section(0x500, frame))
		wantError(t, err, want)
	}
}

func TestCheck(t *testing.T) {
	for program, want := range map[string]string{
		"\x3f":                 "unknown call frame instruction 0x3f",
		"\x0c\x07":             "truncated",
		"\x01\x10\x10\x00\x00": "set_loc",
		"\x0a\x0b\x0b":         "no state remembered",
		"\x07\x80\x02":         "unknown register 256",
		"\x0f\x01\x03":         "DW_OP_addr",
		"\x0f\x02\x80\x00":     "depends on a code address",
		"\x0f\x03\x2f\xfe\xff": "branches to no operation",
	} {
		wantError(t, fdeWith(program).Check(), want)
	}
	f := fdeWith("\x41\x0e\x10\x0a\x0f\x03\x77\x08\x06\x0b")
	if n := testing.AllocsPerRun(10, func() { must(0, f.Check()) }); n != 0 {
		t.Errorf("Check allocates %v times", n)
	}
}

func TestSetLocBecomesAnAdvance(t *testing.T) {
	got, want := fdeWith("\x41\x01\x10\x10\x00\x00\x0e\x10"), fdeWith("\x50\x0e\x10")
	if !sameRows(must(got.Rows()), must(want.Rows())) {
		t.Errorf("program became %x", got.Program)
	}
}

func TestEquivalentPrograms(t *testing.T) {
	for program, same := range map[string]string{
		"\x2e\x08\x0a\x2e\x10\x0e\x20\x0b": "\x2e\x10",             // the argument size is not restored
		"\x0e\x20\x0f\x01\x30\x0d\x06":     "\x0c\x06\x20",         // the offset outlives an expression
		"\x90\x05\x83\x02\xd0\xc3":         "",                     // restore
		"\x2f\x03\x02\x13\x7e":             "\x11\x03\x7e\x0e\x10", // rare forms
	} {
		if !firstState(program).Equal(firstState(same)) {
			t.Errorf("%x differs from %x", program, same)
		}
	}
}

func TestLowered(t *testing.T) {
	for program, want := range map[string]string{
		"":                     "\x0e\x88\x01",
		"\x0d\x06":             "\x0d\x06",
		"\x0f\x03\x77\x08\x06": "\x0f\x04\x77\x88\x01\x06",
		"\x0d\x06\x09\x03\x07": "\x0d\x06\x16\x03\x03\x77\x80\x01",
		// A skip over an operand that grows.
		"\x0d\x06\x10\x03\x07\x2f\x02\x00\x77\x00\x76\x00": "\x0d\x06\x10\x03\x08\x2f\x03\x00\x77\x80\x01\x76\x00",
	} {
		s := firstState(program)
		if got := s.Lowered(7, 128); !got.Equal(firstState(want)) || !s.Equal(firstState(program)) {
			t.Errorf("%x: got %+v from %+v", program, got, s)
		}
	}
}

func randomState(r *rand.Rand) *State {
	s := &State{argsSize: 8 * r.Int64N(2), signed: r.IntN(4) == 0}
	s.cfa = cfaRule{kind: cfaRegister, reg: uint8(6 + r.IntN(2)), offset: 4 * (r.Int64N(8) - 2)}
	if r.IntN(6) == 0 {
		s.cfa = cfaRule{kind: cfaExpression, expr: string([]byte{0x77, byte(r.IntN(2))})}
	}
	for _, reg := range []uint8{3, 6, 16, 64, 200} {
		choices := []rule{
			{reg, opOffset, -8, ""}, {reg, opOffset, 8 * (r.Int64N(400) - 200), ""}, {reg, opValOffset, 8 * (r.Int64N(4) - 2), ""},
			{reg, opUndefined, 0, ""}, {reg, opSameValue, 0, ""}, {reg, opRegister, r.Int64N(200), ""},
			{reg, opExpression, 0, "\x77\x08"}, {reg, opValExpression, 0, "\x76\x00"},
		}
		if reg == 16 || r.IntN(2) == 0 {
			s.rules = append(s.rules, choices[r.IntN(len(choices))])
		}
	}
	return s
}

func TestRandomStatesSurviveEncoding(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	f := fdeWith("")
	for range 3000 {
		pool := []*State{f.CIE.Initial()}
		for range r.IntN(6) {
			s := randomState(r)
			pushed := *s
			pushed.argsSize += 8
			pool = append(pool, s, &pushed)
		}
		e, want, at := NewEncoder(f.CIE), []Row{{f.Start, f.CIE.Initial()}}, f.Start
		for range r.IntN(40) {
			at += []addr.In{0, 1, 63, 64, 255, 256, 65535, 65536}[r.IntN(8)]
			s := pool[r.IntN(len(pool))]
			e.Set(uint64(at-f.Start), s)
			want = append(slices.DeleteFunc(want, func(row Row) bool { return row.Start == at }), Row{at, s})
		}
		want = slices.CompactFunc(want, func(a, b Row) bool { return a.State.Equal(b.State) })
		f.Program = e.Program()
		if e.Err() != nil || f.Check() != nil || !sameRows(must(f.Rows()), want) {
			t.Fatalf("program %x is wrong: %v, %v", f.Program, e.Err(), f.Check())
		}
	}
}

func TestEncoderOutput(t *testing.T) {
	const saves = "\x41\x0e\x20\x83\x02\x86\x03"
	for program, want := range map[string]string{
		// An epilogue in mid-function.
		saves + "\x41\x0e\x08\xc3\xc6" + saves: saves + "\x41\x0a\x0e\x08\xc3\xc6\x41\x0b",
		// The argument size is restated for unwinders that restore it.
		saves + "\x2e\x08\x41\xc3\xc6\x2e\x00" + saves: saves + "\x2e\x08\x41\x0a\xc3\xc6\x2e\x00\x41\x0b\x2e\x00",
		// libgcc would take a restore to drop the return address's rule.
		"\x07\x10\x41\xd0": "\x07\x10\x41\x90\x01",
	} {
		if got := reencode(t, fdeWith(program)); string(got) != want {
			t.Errorf("got %x, want %x", got, want)
		}
	}
	e := NewEncoder(must(Parse(section(0, variedFrame()))).CIEs[1])
	e.Set(2, firstState(""))
	e.Program()
	wantError(t, e.Err(), "code alignment of 4")
}

func TestHeader(t *testing.T) {
	entry := func(start, end, fde addr.Out) IndexEntry {
		return IndexEntry{addr.OutRange{Start: start, End: end}, fde}
	}
	got := must(EncodeHeader(0x100, 0x180, []IndexEntry{
		entry(0x120, 0x120, 0x188), entry(0x120, 0x130, 0x190), entry(0, 8, 0x198), entry(0xf0, 0xf8, 0x1a0), entry(0xf0, 0xf8, 0x1a8),
	}))
	want := must(binary.Append([]byte{1, 0x1b, 3, 0x3b}, binary.LittleEndian, []int32{0x7c, 2, -0x10, 0xa0, 0x20, 0x90}))
	if !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	_, err := EncodeHeader(0x100, 0x180, []IndexEntry{entry(1<<32, 1<<33, 0x188)})
	wantError(t, err, "cannot express")
}

func FuzzFrames(f *testing.F) {
	f.Add(variedFrame())
	f.Add(appendPair(nil, x86CIE, wideRange+"\x83\x02\x01\x10\x10\x00\x00\x10\x03\x05\x2f\x02\x00\x77\x00\x41\xc3"))
	f.Fuzz(func(t *testing.T, data []byte) {
		frames, err := Parse(section(0x500, data))
		if err != nil {
			return
		}
		for _, fde := range frames.FDEs {
			rows, err := fde.Rows()
			if fde.Check() != nil {
				continue
			}
			if err != nil {
				t.Fatalf("passed Check, but: %v", err)
			}
			e := NewEncoder(fde.CIE)
			for _, row := range rows {
				row.State.Lowered(7, 128)
				e.Set(uint64(row.Start-fde.Start), row.State)
			}
			fde.Program = e.Program()
			if e.Err() == nil && !sameRows(must(fde.Rows()), rows) {
				t.Fatalf("rows changed in %x", fde.Program)
			}
		}
	})
}
