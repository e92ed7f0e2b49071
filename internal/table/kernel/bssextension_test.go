package kernel_test

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
)

// The function has two rules, of 16 blocks each, so any shuffle needs more rows than the table has.
const extensionSource = `
	.text
	.globl work
	.type work, @function
work:
	.rept 16
	test %edi, %edi
	jz 1f
	inc %eax
1:
	.endr
	push %rbx
.Ldeep:
	.rept 16
	test %edi, %edi
	jz 1f
	inc %eax
1:
	.endr
	mov $__brk_base, %rax
	lea _end(%rip), %rax
	mov $__start_orc_unwind_ip, %rax
	mov $scratch, %rax
	ud2
.Lend:
	.size work, . - work
	.fill 2048, 1, 0xcc
	.type last, @function
last:	ud2
	.size last, . - last
	.fill 8192, 1, 0xcc
	.data
	.quad __bss_stop, __end_of_kernel_reserve, __brk_limit, __stop_orc_unwind, in_brk
	.section .orc_unwind_ip, "a"
	.long work - ., .Ldeep - ., .Lend - .
	.section .orc_unwind, "a"
	.short 8, 0, 5, 16, 0, 5, 0, 0, 0
	.bss
	.skip 8192
	.section .bss..brk, "aw", @nobits
in_brk:	.skip 4096
	.section .init.scratch, "aw"
scratch: .skip 4096
`

const extensionScript = `
PHDRS { text PT_LOAD; data PT_LOAD; }
SECTIONS {
	. = 0xffffffff81000000;
	.text : { *(.text) } :text
	. = ALIGN(4096);
	.data : { *(.data) } :data
	.orc_unwind_ip : { __start_orc_unwind_ip = .; *(.orc_unwind_ip) __stop_orc_unwind_ip = .; }
	.orc_unwind : { __start_orc_unwind = .; *(.orc_unwind) __stop_orc_unwind = .; }
	.bss : { *(.bss) . = ALIGN(4096); __bss_stop = .; }
	__end_of_kernel_reserve = .;
	.brk : { __brk_base = .; *(.bss..brk) __brk_limit = .; }
	_end = .;
	. = ALIGN(0x200000);
	.init.scratch : { *(.init.scratch) }
}`

func shuffleSmallKernel(t *testing.T, linkFlags ...string) (output string, result *rewrite.Result) {
	dir := t.TempDir()
	for name, text := range map[string]string{"k.s": extensionSource, "k.lds": extensionScript} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range [][]string{{"as", "k.s", "-o", "k.o"}, append([]string{"ld", "-T", "k.lds", "-e", "work", "k.o", "-o", "in"}, linkFlags...)} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		if text, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, text)
		}
	}
	output = filepath.Join(dir, "out")
	result, err := rewrite.Optimize(t.Context(), rewrite.Options{Input: filepath.Join(dir, "in"), Output: output, Shuffle: true, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	return output, result
}

func TestORCWithoutBSSExtensionLeavesFunctions(t *testing.T) {
	if _, result := shuffleSmallKernel(t); !strings.Contains(strings.Join(result.Warnings, "\n"), "for lack of ORC rows") {
		t.Errorf("warnings: %q", result.Warnings)
	}
}

func TestORCMovesToBSSExtension(t *testing.T) {
	output, _ := shuffleSmallKernel(t, "--emit-relocs")
	f, err := elf.Open(output)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	symbols, _ := f.Symbols()
	at := map[string]uint64{}
	for _, s := range symbols {
		at[s.Name] = s.Value
	}
	places, rules, brk := f.Section(".orc_unwind_ip"), f.Section(".orc_unwind"), at["__bss_stop"]+4096
	for name, want := range map[string]uint64{
		"__bss_stop": places.Addr, "__start_orc_unwind_ip": places.Addr, "__stop_orc_unwind": rules.Addr + places.Size/4*6,
		"__end_of_kernel_reserve": brk, "__brk_base": brk, "in_brk": brk, "__brk_limit": brk + 4096, "_end": brk + 4096,
		"scratch": 0xffffffff81400000,
	} {
		if at[name] != want {
			t.Errorf("%s is %#x, want %#x", name, at[name], want)
		}
	}

	checked := 0
	for _, name := range []string{".text", ".data"} {
		data, _ := f.Section(name).Data()
		relocs := make([]elf.Rela64, f.Section(".rela"+name).Size/24)
		if err := binary.Read(f.Section(".rela"+name).Open(), binary.LittleEndian, relocs); err != nil {
			t.Fatal(err)
		}
		for _, r := range relocs {
			want := symbols[elf.R_SYM64(r.Info)-1].Value + uint64(r.Addend)
			if elf.R_X86_64(elf.R_TYPE64(r.Info)) == elf.R_X86_64_PC32 {
				want -= r.Off
			}
			if got := binary.LittleEndian.Uint32(data[r.Off-f.Section(name).Addr:]); got != uint32(want) {
				t.Errorf("the field at %#x holds %#x, and its relocation says %#x", r.Off, got, uint32(want))
			}
			checked++
		}
	}
	if checked != 9 {
		t.Errorf("%d relocations, want 9", checked)
	}
	if text, err := exec.Command("objcopy", "-S", output, output+".bin").CombinedOutput(); err != nil || len(text) > 0 {
		t.Errorf("objcopy: %v\n%s", err, text)
	}
}
