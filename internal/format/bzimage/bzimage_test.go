package bzimage

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/parallel"
)

func pool() parallel.Pool { return parallel.NewPool(context.Background(), 0) }

func someBounds() Bounds {
	return Bounds{Rodata: 0x400000, InitText: 0x618000, BSS: 0x6d9000, End: 0x830000}
}

func word(value int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(value))) }

// link stands for the kernel's build: it makes an image with an EFI stub, whose tail starts at a given offset.
func link(packed []byte, tail int, b Bounds) []byte {
	const setupSize, payload, optional = 0x1000, 0x240, 0x58
	data, size, memorySize := tail+0x100, tail+0x200, tail+0x5000
	code := make([]byte, size)
	copy(code, "\x8d\x85"+word(data)+ // lea data(%ebp), %eax
		"\xe8"+word(tail+0x10-11)+ // call
		"\x81\xeb"+word(memorySize)) // sub $_end, %ebx
	copy(code[entry64:], "\x48\x8d\x35"+word(size-8-(entry64+7))+ // lea _bss-8(%rip), %rsi
		"\xb9"+word(size)+ // mov $_bss, %ecx
		"\x48\x8d\x83"+word(tail)) // lea tail(%rbx), %rax
	copy(code[payload:], packed)
	copy(code[tail:], "\x48\x8d\x3d"+word(payload-(tail+7))+ // lea payload(%rip), %rdi
		"\x81\x3d"+word(payload-(tail+17))+lz4Magic+ // cmpl $magic, payload(%rip)
		"\x8b\x35"+word(data-(tail+23))+ // mov data(%rip), %esi
		"\x4c\x8d\x83"+word(b.BSS)+ // lea bss(%rbx), %r8
		"\xba"+word(b.End)+ // mov $end, %edx
		"\x81\xae"+word(initSizeField)+word(-tail)) // subl $-tail, init_size(%rsi)
	unpackedSize := u32(packed, len(packed)-4)
	copy(code[data:], word(len(packed))+word(unpackedSize)+word(b.End)+word(0)+word(b.Rodata))

	setup := make([]byte, setupSize)
	copy(setup, "MZ")
	copy(setup[0x3c:], word(0x40)+"PE\x00\x00\x64\x86\x02")
	setup[0x40+20] = 160
	copy(setup[optional+160:], ".text\x00\x00\x00"+word(data)+word(setupSize)+word(data)+word(setupSize))
	copy(setup[optional+200:], ".data\x00\x00\x00"+word(memorySize-data)+word(setupSize+data)+word(size-data)+word(setupSize+data))
	copy(setup[0x1fe:], "\x55\xaa\xeb\x6aHdrS\x0f\x02")
	setup[setupSectorsField], setup[loadFlagsField] = setupSize/sectorSize-1, 1
	for at, value := range map[int]int{
		optional + peCodeSize: data, optional + peEntry: setupSize + tail, optional + peImageSize: setupSize + memorySize,
		sysSizeField: size / 16, payloadOffsetField: payload, payloadLengthField: len(packed), handoverField: tail + 0x20, kernelInfoField: data + 0x40,
		initSizeField: max(memorySize+headStart(len(packed), unpackedSize), b.End),
	} {
		put32(setup, at, value)
	}
	put32(code, size-4, checksum(setup, code))
	return slices.Concat(setup, code)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func smallImage(c *codec) []byte {
	return link(must(c.pack(pool(), []byte(strings.Repeat("\xe8\x01\x02\x00\x00 a kernel", 50)))), 0x1000, someBounds())
}

// noise hardly compresses, and is long enough to be packed in several parts if size is above 8 MiB.
func noise(size int) []byte {
	data := make([]byte, size)
	rand.NewChaCha8([32]byte{}).Read(data[size-20000:])
	return data
}

func TestPackEqualsANewLink(t *testing.T) {
	moved := Bounds{Rodata: 0x600000, InitText: 0x818000, BSS: 0x8d9000, End: 0xb31000}
	for _, c := range codecs() {
		t.Run(c.name, func(t *testing.T) {
			old, payload := must(Parse(smallImage(c))), noise(100000)
			image := must(old.Pack(pool(), Contents{Payload: payload, Old: someBounds(), New: moved}))
			m := must(Parse(image))
			if m.tailStart <= old.tailStart || !bytes.Equal(image, link(m.compressed(), m.tailStart, moved)) {
				t.Error("the image is not what a link with a larger slot gives")
			}
			if !bytes.Equal(must(m.Payload()), payload) {
				t.Error("the payload changed")
			}
			if old.CheckPacked(m, someBounds(), moved) != nil || old.CheckPacked(m, someBounds(), someBounds()) == nil {
				t.Error("the check does not tell the right bounds from the wrong")
			}
		})
	}
}

// The commands pack as the kernel's build does, and judge what Pack makes.
func TestFormatsAgreeWithTheirTools(t *testing.T) {
	run := func(t *testing.T, input []byte, args ...string) []byte {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Stdin = bytes.NewReader(input)
		return must(cmd.Output())
	}
	payload := append(noise(lz4BlockSize+10000), strings.Repeat("\xe8\x01\x02\x00\x00", 50)...)
	for _, args := range [][]string{{"gzip", "-n"}, {"xz", "--check=crc32", "--x86", "--lzma2=preset=0"}, {"lz4", "-l"}, {"zstd"}} {
		t.Run(args[0], func(t *testing.T) {
			packed := run(t, payload, args...)
			if args[0] != "gzip" {
				packed = withSize(packed, payload)
			}
			m := must(Parse(link(packed, pageAligned(len(packed))+pageSize, someBounds())))
			if !bytes.Equal(must(m.Payload()), payload) {
				t.Error("the tool's stream unpacks to something else")
			}
			packed = must(m.codec.pack(pool(), payload))
			if args[0] != "gzip" {
				packed = withoutSize(packed)
			}
			if !bytes.Equal(run(t, packed, args[0], "-d"), payload) {
				t.Error("the tool unpacks something else")
			}
		})
	}
}

func TestSignatureGoes(t *testing.T) {
	image := smallImage(codecs()[0])
	copy(image[0x58+peCertificates:], word(len(image))+word(9))
	signed := must(Parse(append(image, "signature"...)))
	image = must(signed.Pack(pool(), Contents{Payload: []byte("new")}))
	m := must(Parse(image))
	if !signed.Signed || m.Signed || bytes.Contains(image, []byte("signature")) || m.tailStart != signed.tailStart {
		t.Errorf("signed: %v, then %v; tail at %#x", signed.Signed, m.Signed, m.tailStart)
	}
}

// repack goes through every step, and first puts right the CRC, which would hide the other checks.
func repack(image []byte) error {
	const setupSize = 0x1000
	image = bytes.Clone(image)
	if len(image) > setupSize+4 {
		put32(image, len(image)-4, checksum(image[:setupSize], image[setupSize:]))
	}
	m, err := Parse(image)
	if err != nil {
		return err
	}
	if m.payloadSize() < 1<<20 || m.payloadSize() > maxSize {
		if _, err := m.Payload(); err != nil {
			return err
		}
	}
	_, err = m.Pack(pool(), Contents{Payload: noise(20000), Old: someBounds(), New: Bounds{BSS: 1, End: 2}})
	return err
}

func TestRefusals(t *testing.T) {
	const head, tail = 0x1000, 0x2000
	good := smallImage(codecs()[0])
	payloadEnd := head + must(Parse(good)).payloadEnd
	for _, c := range []struct {
		at          int
		bytes, want string
	}{
		{versionField, "\x0c", "older than 2.15"},
		{loadFlagsField, "\x00", "32-bit"},
		{payloadLengthField, word(1 << 20), "lies outside"},
		{0x58 + 160, ".code", "PE header"},
		{head + 0x240, "BZh", "none of gzip"},
		{payloadEnd - 8, "bad!", "cannot be unpacked"},
		{payloadEnd - 4, word(-1), "limit is 1 GiB"},
		{head + 17, "\xb8" + word(0x1100), "may or may not be an offset"},
		{tail + 26, word(0), "__bss_start"},
		{tail + 0x100, word(0), "two lengths"},
	} {
		image := bytes.Clone(good)
		copy(image[c.at:], c.bytes)
		if err := repack(image); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	for size := range good {
		if _, err := Parse(good[:size]); err == nil {
			t.Fatalf("the first %d bytes pass for an image", size)
		}
	}
	good[tail] ^= 1
	if _, err := Parse(good); err == nil || !strings.Contains(err.Error(), "CRC") {
		t.Errorf("a flipped bit gives %v", err)
	}
}

func FuzzImage(f *testing.F) {
	for _, c := range codecs() {
		f.Add(smallImage(c))
	}
	f.Fuzz(func(t *testing.T, image []byte) {
		if err := repack(image); err != nil && strings.Contains(err.Error(), "\n") {
			t.Errorf("the error has several lines: %v", err)
		}
	})
}
