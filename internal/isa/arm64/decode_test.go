package arm64

import (
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

var (
	listedLine   = regexp.MustCompile(`(?m)^ *([0-9a-f]+):\t([0-9a-f]{8}) \t([a-z][\w.]*)\t?(.*)$`)
	listedTarget = regexp.MustCompile(`([0-9a-f]+) <`)
	generalFirst = regexp.MustCompile(`^(?:[wx](\d+)|sp)(?:, [wx](\d+))?`)
	writtenBack  = regexp.MustCompile(`\[(?:x(\d+)|sp)[^\]]*\](?:!|, )`)
	writesNone   = regexp.MustCompile(`^(st[^x]*|cmp|cmn|tst|ccm[pn]|cbn?z|tbn?z|br|blr|ret|msr|dc|ic)$`)
)

func listedFlow(mnemonic string) isa.Flow {
	flows := map[string]isa.Flow{"b": isa.Jump, "bl": isa.Call, "br": isa.IndirectJump, "blr": isa.IndirectCall, "ret": isa.Return, "nop": isa.Nop,
		"cbz": isa.Branch, "cbnz": isa.Branch, "tbz": isa.Branch, "tbnz": isa.Branch, "brk": isa.Trap, "udf": isa.Breakpoint,
		"bti": isa.LandingMark, "paciasp": isa.LandingMark}
	if flow, has := flows[mnemonic]; has {
		return flow
	} else if strings.HasPrefix(mnemonic, "b.") {
		return isa.Branch
	}
	return isa.Plain
}

func listedRegister(number string) register {
	n, err := strconv.Atoi(number)
	if err != nil {
		return spOrZero
	}
	return register(n)
}

// listedWrites returns the registers that an instruction surely writes.
func listedWrites(mnemonic, operands string) (set registers) {
	if m := generalFirst.FindStringSubmatch(operands); m != nil && !writesNone.MatchString(mnemonic) {
		set = listedRegister(m[1]).orSP()
		if m[2] != "" && strings.HasPrefix(mnemonic, "ldp") {
			set |= listedRegister(m[2]).orSP()
		}
	}
	if m := writtenBack.FindStringSubmatch(operands); m != nil {
		set |= listedRegister(m[1]).orSP()
	}
	return set
}

func TestDecodeAgreesWithObjdump(t *testing.T) {
	const dir = "/usr/aarch64-linux-gnu/lib/"
	listing, err := exec.Command("aarch64-linux-gnu-objdump", "-d", "-j", ".text", dir+"libc.so.6", dir+"libm.so.6").Output()
	if err != nil {
		t.Fatal(err)
	}
	lines, faults, extra := listedLine.FindAllStringSubmatch(string(listing), -1), 0, 0
	for _, m := range lines {
		at, _ := strconv.ParseUint(m[1], 16, 64)
		bits, _ := strconv.ParseUint(m[2], 16, 32)
		var target uint64
		if listed := listedTarget.FindStringSubmatch(m[4]); listed != nil {
			target, _ = strconv.ParseUint(listed[1], 16, 64)
		}
		var inst isa.Inst
		w, written := word(bits), listedWrites(m[3], m[4])
		Arch{}.Decode(assemble(w), addr.In(at), &inst)
		holds := inst.Field == isa.NoField || isa.Holds(Arch{}, inst.Field, assemble(w), addr.In(at), inst.Target)
		if inst.Flow != listedFlow(m[3]) || inst.Target != addr.In(target) || !holds || written&^w.writes() != 0 {
			faults++
			if faults < 10 {
				t.Errorf("%s: got %+v, writing %#x", m[0], inst, w.writes())
			}
		}
		if inst.Flow == isa.Plain && w.writes() != written {
			extra++
		}
	}
	if len(lines) < 300_000 || extra > len(lines)/50 {
		t.Errorf("of %d instructions, %d are said to write more than they do", len(lines), extra)
	}
}

func TestJumpsReadBack(t *testing.T) {
	const at, bne, cbz, tbnz = 1 << 30, 0x54000001, 0xb4000003, 0x37280007
	a := Arch{}
	for _, cond := range []isa.Cond{isa.Always, bne, cbz, tbnz} {
		for shift := 2; shift < 27; shift++ {
			for _, distance := range []int64{1 << shift, 1<<shift - 4, -1 << shift, -1<<shift - 4} {
				code, target := make([]byte, a.JumpSize(cond, distance)), addr.Out(at+distance)
				var inst isa.Inst
				fits := a.PutJump(code, cond, at, target)
				a.DecodeMade(code, at, &inst)
				if !fits || inst.Target.Unmoved() != target || int(inst.Len) != len(code) || cond != isa.Always && inst.Cond != cond {
					t.Errorf("condition %#x over %d bytes reads back as %+v", cond, distance, inst)
				}
			}
		}
	}
	if a.PutJump(make([]byte, instSize), isa.Always, at, at+128<<20) {
		t.Error("a jump reaches 128 MiB")
	}
}

func TestCompletionsFindHoistedAndSpilledPages(t *testing.T) {
	const at, cbz, storeX19, loadX3 = 0x10000, 0xb4000040, 0xf90003f3, 0xf94003e3
	page := func(r register) word { w, _ := opADRP.with(r, 0).aimed(pageSize); return w }
	add := func(to, from register, low uint32) word { return opAdd.with(to, from).withBits(10, 12, low) }
	found := map[addr.In]bool{}
	code := assemble(page(0), add(0, 0, 0x10), page(19), cbz, storeX19, opRET.with(0, linkRegister), add(1, 19, 0x20), loadX3, add(3, 3, 0x30))
	Arch{}.Completions(code, at, func(addr.Range) bool { return true }, func(c isa.Completion) { found[c.Target-at-pageSize] = found[c.Target-at-pageSize] || !c.Possible })
	for low, wantSure := range map[addr.In]bool{0x10: true, 0x20: false, 0x30: false} {
		if sure, has := found[low]; !has || sure != wantSure {
			t.Errorf("offset %#x: found %v, sure %v", low, has, sure)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(assemble(0x38614800, 0x10000061, 0x8b208820, opBR))
	f.Add(assemble(opADRP, opAdd, nop, opADR)[:15])
	f.Fuzz(func(t *testing.T, code []byte) {
		if len(code) == 0 {
			return
		}
		var inst isa.Inst
		a := Arch{}
		a.DecodeMade(code, 0x1000, &inst)
		if inst.Len == 0 || int(inst.Len) > len(code) || a.Format(code, 0x1000) == "" {
			t.Errorf("%x reads as %+v", code, inst)
		}
		a.Completions(code, 0x1000, func(addr.Range) bool { return true }, func(isa.Completion) {})
		a.Widen(code, 0x1000)
		isa.FollowAddress(a, code)
		a.PLTSlot(code, 0x1000)
		a.MeetsErratum(code, 0xff8)
	})
}
