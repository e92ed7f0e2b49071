package kernel

import (
	"bytes"
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/format/bzimage"
	"github.com/gobolt/gobolt/internal/parallel"
	"github.com/gobolt/gobolt/tests/internal/harness"
)

var everyImage = flag.Bool("debian-images", false, "boot shuffles of both Debian kernels, each from BIOS and from EFI")

const efiFirmware = "OVMF=/usr/share/ovmf/OVMF.fd"

// shippedImage returns the path of Debian's vmlinuz of a series, which is downloaded unless it is there.
func shippedImage(t *testing.T, series string) string {
	return strings.TrimSpace(script(t, nil, "./boot-debian-kernel", series, "--path"))
}

func TestDebianImage(t *testing.T) {
	firmwares := map[string][]string{"6.12": {efiFirmware}}
	if *everyImage {
		firmwares = map[string][]string{"6.1": {"OVMF=", efiFirmware}, "6.12": {"OVMF=", efiFirmware}}
	}
	for series, firmwares := range firmwares {
		t.Run(series, func(t *testing.T) {
			t.Parallel()
			in, out := shippedImage(t, series), filepath.Join(t.TempDir(), "vmlinuz")
			result := gobolt.Shuffle(t, in, out, 1)
			if code := result.Bytes; 10*code.Moved < 9*code.Total {
				t.Errorf("only %d of %d bytes of code moved", code.Moved, code.Total)
			}
			if !strings.Contains(strings.Join(result.Warnings, "\n"), "signature is gone") {
				t.Errorf("no warning tells of the signature: %q", result.Warnings)
			}
			gobolt.Must(t, "verify", in, out)
			if got := gobolt.Try(t, "verify", in, withShorterList(t, out)); got.Exit != 1 || !strings.Contains(got.Stdout+got.Stderr, "KASLR list") {
				t.Errorf("verify misses a field that the KASLR list has lost: %v", got)
			}
			if got := gobolt.Must(t, "inspect", out, "--kernel"); got.Stdout == "" {
				t.Error("inspect shows nothing")
			}
			for _, firmware := range firmwares {
				t.Log(script(t, []string{firmware, "TIMEOUT=900", "EXTRA=" + guestChecks(t)}, "./boot-debian-kernel", series, out))
			}
		})
	}
}

// guestChecks returns a folder with the further checks that the guest runs.
func guestChecks(t *testing.T) string {
	dir := t.TempDir()
	harness.Must(t, "cp", "testdata/guest/extra.sh", dir)
	harness.Must(t, "gcc", "-static", "-O1", "testdata/guest/faults.c", "-o", filepath.Join(dir, "faults"))
	return dir
}

// withShorterList returns a copy of an image without the last entry of its KASLR list.
func withShorterList(t *testing.T, path string) string {
	image, err := bzimage.Parse(harness.ReadFile(t, path))
	if err != nil {
		t.Fatal(err)
	}
	payload, err := image.Payload()
	if err != nil {
		t.Fatal(err)
	}
	packed, err := image.Pack(parallel.NewPool(t.Context(), 0), bzimage.Contents{Payload: payload[:len(payload)-4]})
	if err != nil {
		t.Fatal(err)
	}
	return harness.FileWith(t, packed)
}

func TestDamagedDebianImageIsRefused(t *testing.T) {
	image := harness.ReadFile(t, shippedImage(t, "6.12"))
	flipped := bytes.Clone(image)
	flipped[len(image)/2] ^= 1
	mustRefuse(t, harness.FileWith(t, flipped), "damaged bzImage", "CRC")
	mustRefuse(t, harness.FileWith(t, image[:len(image)/2]), "truncated")
}
