package runtime

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/format/unwind"
	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/profile/counters"
)

// The image that testdata/driver.c loads. It starts with a return instruction.
const (
	imageAt     addr.Out = 0x10000000
	routinesAt           = imageAt + 0x10000
	headAt               = imageAt + 0x20000
	framesAt             = imageAt + 0x30000
	privateAt            = imageAt + 0x3f000
	countsAt             = imageAt + 0x40000
	headSize             = 5000
	largestPage          = 64 << 10
)

var scratchDir string

func TestMain(m *testing.M) {
	if os.Getenv(printEnvironment) != "" {
		fmt.Print(strings.Join(os.Environ(), "\n"))
		return
	}
	scratchDir = must(os.MkdirTemp("", "runtime"))
	defer os.RemoveAll(scratchDir)
	m.Run()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func runTool(input string, command ...string) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input)
	if out, err := cmd.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %v\n%s", command, err, out))
	}
}

// rig is an image with the routines and some functions that have probes.
type rig struct {
	trialOn
	Machine
	plan     Plan
	routines *Routines
	dir      string
	image    []byte
	free     addr.Out
	frames   []unwind.OutFDE
	hook     string // the driver's command
}

func shapeFor(counterCount, slots uint32) counters.Shape {
	s := counters.Shape{Counters: counterCount, Slots: slots, CountsOffset: largestPage}
	s.CountsSize = addr.AlignUp(s.TableOffset()+slotSize*uint64(slots), largestPage)
	return s
}

func newRig(t trialOn, changes ...func(*Plan)) *rig {
	r := &rig{trialOn: t, Machine: must(For(t.arch)), dir: t.TempDir(), image: make([]byte, countsAt-imageAt), free: imageAt + 16}
	r.plan = Plan{
		At: routinesAt, Resume: imageAt, Counts: countsAt, Private: privateAt, Shape: shapeFor(20000, 64), Path: "counts",
		Code: addr.OutRange{Start: imageAt, End: routinesAt}, Head: addr.OutRange{Start: headAt, End: headAt + headSize},
	}
	for _, change := range changes {
		change(&r.plan)
	}
	r.routines = must(r.Link(&r.plan))
	r.hook = command("hook", r.routines.Hook)
	r.frames = r.routines.Frames
	copy(r.image, slices.Concat(r.entry, r.ret))
	copy(r.image[routinesAt-imageAt:], r.routines.Bytes)
	for i := range r.head() {
		r.head()[i] = byte(i%251 + 1)
	}
	return r
}

func (r *rig) head() []byte { return r.image[headAt-imageAt:][:headSize] }

func (r *rig) path() string { return filepath.Join(r.dir, r.plan.Path) }

func (r *rig) assemble(source string) []byte {
	object := filepath.Join(r.dir, "code.o")
	runTool(source+"\n", r.tools+"as", "-o", object)
	f := must(elf.Open(object))
	defer f.Close()
	return must(f.Section(".text").Data())
}

// function adds a function. Its unwind rules hold if only the probe moves the stack pointer.
func (r *rig) function(before []byte, probe *isa.Snippet, counter addr.Out, after ...byte) addr.Out {
	before = slices.Concat(r.entry, before)
	start, at := r.free, r.free+addr.Out(len(before))
	code := bytes.Join([][]byte{before, probe.Bytes, after}, nil)
	for _, link := range probe.Links {
		target := map[isa.Anchor]addr.Out{
			isa.ToInput: addr.Out(link.Input), isa.ToCounter: countsAt + wordSize*counter,
			isa.ToCounterNumber: counter, isa.ToTargetRoutine: r.routines.TargetRoutine,
		}[link.To]
		place := isa.Move{From: addr.In(link.Offset), To: at + addr.Out(link.Offset)}
		if !r.arch.Patch(link.Field, code[len(before)+int(link.Offset):], place, isa.Move{To: target}) {
			r.Fatalf("link %v is out of reach", link)
		}
	}
	r.free += addr.Out(copy(r.image[start-imageAt:], code))

	cie := r.routines.Frames[1].CIE
	rules := unwind.NewEncoder(cie)
	for _, step := range probe.Steps {
		rules.Set(uint64(len(before))+uint64(step.Offset), cie.Initial().Lowered(r.arch.StackPointer(), int64(step.Depth)))
	}
	r.frames = append(r.frames, unwind.OutFDE{Range: addr.OutRange{Start: start, End: r.free}, CIE: cie, Program: rules.Program()})
	return start
}

func (r *rig) counting(counter addr.Out) addr.Out {
	return r.function(nil, r.Count(true), counter, r.ret...)
}

// targetProbe takes the first argument for the target.
func (r *rig) targetProbe() *isa.Snippet { return r.CountTarget(r.callArgument, 0) }

func (r *rig) targeting(counter addr.Out) addr.Out {
	return r.function(nil, r.targetProbe(), counter, r.ret...)
}

func command(verb string, args ...addr.Out) string {
	for _, a := range args {
		verb += fmt.Sprint(" ", uint64(a))
	}
	return verb
}

// start starts the driver, and returns a function that waits for its output.
func (r *rig) start(commands ...string) func() (stdout, stderr string) {
	frames, _, err := unwind.Encode(framesAt, r.frames)
	check(err)
	copy(r.image[framesAt-imageAt:], frames)
	image := must(os.CreateTemp(r.dir, "image"))
	must(image.Write(r.image))
	check(image.Close())
	var out, errs strings.Builder
	line := slices.Concat(r.emulator, []string{r.driver(), image.Name()}, commands)
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.dir, &out, &errs
	check(cmd.Start())
	return func() (string, string) {
		r.Helper()
		if err := cmd.Wait(); err != nil {
			r.Fatalf("driver: %v\n%s%s", err, &out, &errs)
		}
		return strings.TrimSpace(out.String()), errs.String()
	}
}

// run expects the runtime to say nothing.
func (r *rig) run(commands ...string) string {
	r.Helper()
	out, errs := r.start(commands...)()
	if errs != "" {
		r.Fatalf("the runtime said %q", errs)
	}
	return out
}

// counts has what is not zero: counters by their number, and slots by their key.
type counts map[uint64]uint64

func slotKey(counter, target addr.Out) uint64 { return uint64((counter+1)<<32 | (target - imageAt)) }

func (r *rig) counts() counts {
	r.Helper()
	file, s := must(os.ReadFile(r.path())), r.plan.Shape
	if uint64(len(file)) != r.plan.fileSize() || !bytes.HasPrefix(file, r.head()) {
		r.Fatalf("the file has %d bytes, or a wrong head", len(file))
	}
	word := func(offset uint64) uint64 { return binary.LittleEndian.Uint64(file[s.CountsOffset+offset:]) }
	found := counts{}
	for at := uint64(0); at < s.TableOffset(); at += wordSize {
		if word(at) != 0 {
			found[at/wordSize] = word(at)
		}
	}
	for at := s.TableOffset(); at < s.CountsSize; at += slotSize {
		if word(at)|word(at+wordSize) != 0 {
			if found[word(at)] != 0 {
				r.Errorf("key %#x has two slots", word(at))
			}
			found[word(at)] = word(at + wordSize)
		}
	}
	return found
}

func (r *rig) expect(want counts) {
	r.Helper()
	if got := r.counts(); fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("counts are %v, want %v", got, want)
	}
}
