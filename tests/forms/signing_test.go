package forms

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

// The emulator has no PAuth_LR: it runs the hint forms as an older processor does, and the others not
// at all. So LLVM's tools judge whether each instruction and unwind rule still names its signer.

// signerUse is an instruction that helps to name a signer.
type signerUse struct {
	at       uint64
	function string
}

// checkSigners wants each authentication to name a signing instruction of its own function, and returns them.
func checkSigners(t *testing.T, path string) (uses []signerUse) {
	t.Helper()
	signers := map[uint64]string{}
	var function, previous string
	var built signerUse // the last instruction to put an address in a register
	var address uint64
	number := func(text string) uint64 {
		n, _ := strconv.ParseUint(regexp.MustCompile(`0x\w+`).FindString(text), 0, 64)
		return n
	}
	expect := func(use signerUse, signer uint64) {
		uses = append(uses, use)
		if signers[signer] != function {
			t.Errorf("%s: %#x in %s names %#x, which is not its signer", path, use.at, function, signer)
		}
	}
	for line := range strings.Lines(harness.Must(t, "llvm-objdump-22", "-d", "--no-show-raw-insn", "--mattr=+pauth-lr,+pauth", path).Stdout) {
		var at uint64
		var mnemonic string
		if n, _ := fmt.Sscanf(line, "%x: %s", &at, &mnemonic); n < 2 {
			function = line
			continue
		}
		switch {
		case mnemonic == "paciasppc" || mnemonic == "pacibsppc" || previous == "pacm" && strings.HasPrefix(mnemonic, "pac"):
			signers[at] = function
		case mnemonic == "adr" || mnemonic == "adrp":
			built, address = signerUse{at, function}, number(line)
		case mnemonic == "add" && previous == "adrp":
			built, address = signerUse{at, function}, address+number(line)
		case strings.HasSuffix(mnemonic, "sppc"):
			expect(signerUse{at, function}, number(line))
		case strings.HasSuffix(mnemonic, "sppcr") || previous == "pacm":
			expect(built, address)
		}
		previous = mnemonic
	}
	// The first such rule of an entry stands at the signer.
	for _, entry := range strings.Split(harness.Must(t, "llvm-dwarfdump-22", "--eh-frame", path).Stdout, " FDE ")[1:] {
		if before, _, names := strings.Cut(entry, "negate_ra_state_with_pc"); names {
			places := regexp.MustCompile(`(?:pc=| to 0x)([0-9a-f]+)`).FindAllStringSubmatch(before, -1)
			if at := number("0x" + places[len(places)-1][1]); signers[at] == "" {
				t.Errorf("%s: an unwind rule names %#x, which is no signer", path, at)
			}
		}
	}
	return uses
}

func TestAArch64SignersAreStillNamed(t *testing.T) {
	t.Parallel()
	const native = " -march=armv9.5-a+pauth-lr -DREGISTER_FORMS"
	// Only clang 22 writes unwind rules that name the signer, and Debian's libgcc cannot read those.
	for _, form := range []struct{ compiler, flags string }{
		{"clang++-19", "pac-ret+pc -DTHROWS"},
		{"clang++-19", "pac-ret+pc+b-key" + native},
		{"clang++-22", "pac-ret+pc+bti"},
		{"clang++-22", "pac-ret+pc" + native},
	} {
		withAndWithoutRelocations(t, form.compiler+" "+form.flags, func(t *testing.T, linkFlags ...string) {
			tc := harness.AArch64()
			tc.Drivers["clang.cc"][0] = form.compiler
			original := buildForm(t, tc, "signing.cc", "clang -O2 lld pie -mbranch-protection="+form.flags, linkFlags...)
			count := len(checkSigners(t, original.Main()))
			if count < 4 {
				t.Fatalf("the input authenticates in %d places", count)
			}
			var all []harness.Program
			if strings.HasSuffix(form.flags, native) {
				all = []harness.Program{gobolt.Shuffled(t, original, 1), gobolt.Instrumented(t, original)}
			} else {
				all = gobolt.InEveryMode(t, original)
			}
			for _, rewritten := range append(all, all[0].Derive(t, func(in, out string) { gobolt.Shuffle(t, in, out, 2) })) {
				if got := len(checkSigners(t, rewritten.Main())); got < count {
					t.Errorf("the output authenticates in %d places, and the input in %d", got, count)
				}
			}
			if linkFlags == nil {
				return
			}
			names := []string{"returns", "tail_calls", "signs_late"}
			before, after := harness.Addresses(t, original, names), harness.Addresses(t, all[0], names)
			uses := checkSigners(t, all[0].Main())
			for _, name := range names {
				if before[name] == after[name] {
					t.Errorf("%s did not move", name)
				}
				use := uses[slices.IndexFunc(uses, func(u signerUse) bool { return strings.Contains(u.function, "<"+name+">") })]
				// That bit is in the distance or the offset of each of the instructions.
				expectDifference(t, original, altered(t, all[0], func(f rawFile) { f.at(use.at)[1] ^= 0x10 }), name)
			}
		})
	}
}
