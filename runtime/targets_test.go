package runtime

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gobolt/gobolt/internal/isa"
	"github.com/gobolt/gobolt/internal/isa/arm64"
	"github.com/gobolt/gobolt/internal/isa/x86"
)

// target is a machine that the tests run on.
type target struct {
	arch     isa.Arch
	tools    string // the prefix of their names
	emulator []string
	driver   func() string

	entry, ret, callArgument []byte // instructions
	flagPatterns             uint64 // how often the driver's check calls
	leastTraced              int
}

var (
	x86Target = target{
		arch: x86.Arch{}, driver: driverBy("gcc"),
		ret: []byte{0xc3}, callArgument: []byte{0xff, 0xd7}, flagPatterns: 64, leastTraced: 1000,
	}
	arm64Target = target{
		arch: arm64.Arch{}, tools: "aarch64-linux-gnu-", emulator: []string{"qemu-aarch64"}, driver: driverBy("aarch64-linux-gnu-gcc", "-static"),
		entry: []byte{0x5f, 0x24, 0x03, 0xd5}, ret: []byte{0xc0, 0x03, 0x5f, 0xd6}, callArgument: []byte{0, 0, 0x3f, 0xd6},
		flagPatterns: 16, leastTraced: 400,
	}
)

func driverBy(compiler ...string) func() string {
	return sync.OnceValue(func() string {
		path := filepath.Join(scratchDir, compiler[0]+"-driver")
		runTool("", append(compiler, "-O1", "-w", "-pthread", "-o", path, "testdata/driver.c")...)
		return path
	})
}

// obeyed leaves out the driver's commands that need seccomp, which qemu-user lacks.
func (t target) obeyed(commands ...string) []string {
	return slices.DeleteFunc(commands, func(c string) bool { return t.emulator != nil && strings.HasPrefix(c, "refuse") })
}

// trialOn is a test on one target.
type trialOn struct {
	*testing.T
	target
}

func onEach(t *testing.T, test func(trialOn)) {
	for _, on := range []target{x86Target, arm64Target} {
		t.Run(on.arch.Name(), func(t *testing.T) { test(trialOn{t, on}) })
	}
}
