package runtime

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/isa"
)

func TestBranchRegisters(t *testing.T) {
	r := newRig(trialOn{t, arm64Target}, func(p *Plan) { p.Shape = shapeFor(100000, 64) })
	commands, want := []string{r.hook}, counts{}
	for _, register := range []string{"x0", "x6", "x7", "x8", "x16", "x30"} {
		for _, form := range [][2]string{{"", "blr R"}, {"", "br R"}, {"paciza R", "blraaz R"}, {"pacib R,sp", "brab R,sp"}} {
			prefix := ".arch armv8.3-a; R .req " + register + "; "
			before := r.assemble(fmt.Sprintf("%s mov x19,x30; mov R,%d; %s", prefix, uint64(imageAt), form[0]))
			counter := addr.Out(70000 + len(want))
			probe := r.CountTarget(r.assemble(prefix+form[1]), 0)
			commands = append(commands, command("scratch", r.function(before, probe, counter, r.assemble("ret x19")...)))
			want[slotKey(counter, imageAt)] = 1
		}
	}
	r.run(commands...)
	r.expect(want)

	for _, odd := range []string{"ret", "ret x1", "retaa", "eret", "b .", "nop", ".inst 0xd61f03e0", ".byte 0,0,0x1f"} {
		if r.CountTarget(r.assemble(".arch armv8.3-a; "+odd), 0) != nil {
			t.Errorf("%q has a probe", odd)
		}
	}
}

func TestPageSizes(t *testing.T) {
	for _, size := range []string{"16384", "65536"} {
		on := trialOn{t, arm64Target}
		on.emulator = []string{"qemu-aarch64", "-p", size}
		r := newRig(on)
		count := command("call", r.counting(19999), 0, 3)
		spins := must(strconv.ParseUint(r.run(count, command("spin", r.counting(0)), r.hook, count, "join"), 10, 64))
		r.expect(counts{0: spins, 19999: 6})
	}
}

func TestHookResumesAtAnyDistance(t *testing.T) {
	m := must(For(arm64Target.arch))
	for resume, size := range map[addr.Out]uint8{0x1234: 4, 3<<30 + 0x1234: 12} {
		routines := must(m.Link(&Plan{Resume: resume}))
		at := routines.Symbols[1].End - 12
		var jump isa.Inst
		arm64Target.arch.DecodeMade(routines.Bytes[at:], addr.In(at), &jump)
		if jump.Flow != isa.Jump || jump.Target.Unmoved() != resume || jump.Len != size {
			t.Errorf("the way to %s is %+v", resume, jump)
		}
	}
}

func TestFlippedBitsSpoilProbes(t *testing.T) {
	r := newRig(trialOn{t, arm64Target})
	for _, source := range []string{"nop", "br x7", "blr x30", "blraa x8,x1"} {
		next := r.assemble(".arch armv8.3-a; " + source)
		probe := r.CountTarget(next, 0)
		if probe == nil {
			probe = r.Count(false)
		}
		at := r.function(nil, probe, 5) + addr.Out(len(r.entry))
		code := r.image[at-imageAt:][:len(probe.Bytes)]
		read, ok := r.arch.ReadProbe(code, addr.In(at), next)
		named := read.Counter.Unmoved() == countsAt+5*wordSize || read.Routine.Unmoved() == r.routines.TargetRoutine
		if !ok || !named || read.Size != len(code) || !slices.Equal(read.Steps, probe.Steps[:1]) {
			t.Fatalf("the probe for %s is read as %+v, %v", source, read, ok)
		}
		for bit := range 8 * len(code) {
			inNumber := 5 <= bit%32 && bit%32 < 21 && slices.ContainsFunc(probe.Links, func(l isa.Link) bool {
				return l.To == isa.ToCounterNumber && int(l.Offset)/4 == bit/32
			})
			code[bit/8] ^= 1 << (bit % 8)
			flipped, ok := r.arch.ReadProbe(code, addr.In(at), next)
			if ok && !inNumber && flipped.Counter == read.Counter && flipped.Routine == read.Routine {
				t.Errorf("bit %d of the probe for %s does not matter", bit, source)
			}
			code[bit/8] ^= 1 << (bit % 8)
		}
	}
}
