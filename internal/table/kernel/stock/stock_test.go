package stock

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/elf/input"
	"github.com/gobolt/gobolt/internal/table/kernel"
)

const (
	textStart   = kernelMap + 0x1000000
	rodataStart = textStart + 0x1000
	arraysStart = rodataStart + 0x100
	bssStart    = textStart + 0x8000
	brkStart    = bssStart + 0x1000
	brkEnd      = brkStart + 0x1000
)

// toy builds the payload of a kernel of a few functions.
type toy struct {
	// oldOrder has kallsyms as it was before Linux 6.4, and noNameIndex as before 6.2.
	oldOrder, noNameIndex bool
	// noInverse has the list of Linux 6.15.
	noInverse bool
	onlyCode  bool
	// more adds functions.
	more func(*toy)

	text, rodata []byte
	symbols      []kernel.StoredSymbol
	list         kaslrList
}

func (k *toy) label(name string) {
	k.symbols = append(k.symbols, kernel.StoredSymbol{At: textStart + addr.In(len(k.text)), Name: name, Letter: 'T'})
}

func (k *toy) function(name string) {
	k.label("__pfx_" + name)
	k.code(strings.Repeat("\x90", 16))
	k.label(name)
}

func (k *toy) code(bytes string) { k.text = append(k.text, bytes...) }

// operand adds an instruction that ends in an address.
func (k *toy) operand(opcode string, a addr.In) {
	k.code(opcode)
	k.list.narrow = append(k.list.narrow, textStart+addr.In(len(k.text)))
	k.text = binary.LittleEndian.AppendUint32(k.text, uint32(a))
}

func (k *toy) pointer(name string, a addr.In) {
	at := rodataStart + addr.In(len(k.rodata))
	k.symbols = append(k.symbols, kernel.StoredSymbol{At: at, Name: name, Letter: 'D'})
	k.list.wide = append(k.list.wide, at)
	k.rodata = binary.LittleEndian.AppendUint64(k.rodata, uint64(a))
}

const (
	movRDX, movRDI, subRDX = "\x48\xc7\xc2", "\x48\xc7\xc7", "\x48\x81\xea"
	subRDIFromRDX, ret     = "\x48\x29\xfa", "\xc3\xcc"
	callSelf               = "\xe8\xfb\xff\xff\xff"
)

func (k *toy) addCode() {
	k.label("_text")
	k.function("schedule")
	k.code(ret)
	k.function("clear_bss")
	k.operand(movRDI, brkStart)
	k.operand(movRDX, brkEnd)
	k.code(subRDIFromRDX)
	k.operand(movRDX, brkStart)
	k.operand(subRDX, bssStart)
	k.code(ret)
	k.function("setup_arch")
	k.operand(movRDX, brkStart)
	k.operand(subRDX, textStart)
	k.operand(movRDX, brkStart-1-kernelMap)
	k.code(ret)
	if k.more != nil {
		k.more(k)
	}
	k.function("kallsyms_sym_address")
}

func (k *toy) build() []byte {
	k.addCode()
	k.pointer("_brk_start", brkStart)
	k.pointer("_brk_end", brkStart)
	data := map[string]addr.In{"_etext": rodataStart, "__initcall_start": arraysStart - 8, "__bss_start": bssStart, "__bss_stop": brkStart,
		"__brk_base": brkStart, "__end_of_kernel_reserve": brkStart, "__brk_limit": brkEnd, "_end": brkEnd}
	if !k.noInverse {
		data[inverseWitness] = bssStart
	}
	if k.onlyCode {
		data = map[string]addr.In{"_etext": rodataStart}
	}
	for i := range namesPerMarker {
		data[fmt.Sprint("v", i)] = bssStart + addr.In(i)
	}
	for _, name := range slices.Sorted(maps.Keys(data)) {
		k.symbols = append(k.symbols, kernel.StoredSymbol{At: data[name], Name: name, Letter: 'D'})
	}
	starts := k.addKallsyms()
	k.operand(movRDX, starts["offsets"])
	k.operand(movRDI, starts["relative_base"])
	k.code(ret)
	k.code(strings.Repeat("\xcc", int(rodataStart-textStart)-len(k.text)))

	const textOffset = 0x100
	h := elf.Header64{Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 1, Shentsize: 64}
	copy(h.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	head, _ := binary.Append(make([]byte, 64), binary.LittleEndian, elf.Prog64{Type: uint32(elf.PT_LOAD), Off: textOffset, Vaddr: uint64(textStart),
		Paddr: uint64(textStart - kernelMap), Filesz: uint64(len(k.text) + len(k.rodata)), Memsz: uint64(brkEnd - textStart), Align: segmentAlign})
	w := newWriter(append(head, make([]byte, textOffset-len(head))...))
	section := func(kind elf.SectionType, flags elf.SectionFlag, start addr.In) elf.Section64 {
		return elf.Section64{Type: uint32(kind), Flags: uint64(flags | elf.SHF_ALLOC), Addr: uint64(start), Size: 0x1000}
	}
	w.Add(".text", section(elf.SHT_PROGBITS, elf.SHF_EXECINSTR, textStart), k.text)
	w.Add(".rodata", section(elf.SHT_PROGBITS, 0, rodataStart), k.rodata)
	w.Describe(".bss", section(elf.SHT_NOBITS, 0, bssStart))
	w.Describe(".brk", section(elf.SHT_NOBITS, 0, brkStart))
	k.list.hasInverse = !k.noInverse
	return k.list.appendTo(w.Finish(h))
}

// addKallsyms stores the symbols, with each character as its own token.
func (k *toy) addKallsyms() map[string]addr.In {
	slices.SortStableFunc(k.symbols, func(a, b kernel.StoredSymbol) int { return cmp.Compare(a.At, b.At) })
	arrays := map[string][]byte{}
	put := func(name string, value any) {
		arrays[name], _ = binary.Append(arrays[name], binary.LittleEndian, value)
	}
	put("num_syms", uint32(len(k.symbols)))
	put("relative_base", textStart)
	var byName []int
	for i, s := range k.symbols {
		if i%namesPerMarker == 0 {
			put("markers", uint32(len(arrays["names"])))
		}
		put("names", append([]byte{byte(1 + len(s.Name)), s.Letter}, s.Name...))
		put("offsets", uint32(s.At-textStart))
		byName = append(byName, i)
	}
	slices.SortFunc(byName, func(a, b int) int { return cmp.Compare(k.symbols[a].Name, k.symbols[b].Name) })
	for _, i := range byName {
		put("seqs_of_names", []byte{0, byte(i >> 8), byte(i)})
	}
	for token := range 256 {
		put("token_index", uint16(2*token))
		put("token_table", []byte{byte(max(token, 1)), 0})
	}
	order := "num_syms names markers token_table token_index offsets relative_base seqs_of_names"
	if k.oldOrder {
		order = "offsets relative_base num_syms names markers seqs_of_names token_table token_index"
	}
	if k.noNameIndex {
		order = strings.Replace(order, "seqs_of_names", "", 1)
	}
	k.rodata = append(k.rodata, make([]byte, int(arraysStart-rodataStart)-len(k.rodata))...)
	starts := map[string]addr.In{}
	for name := range strings.FieldsSeq(order) {
		starts[name] = rodataStart + addr.In(len(k.rodata))
		k.rodata = append(k.rodata, arrays[name]...)
		k.rodata = append(k.rodata, make([]byte, aligned(len(k.rodata))-len(k.rodata))...)
	}
	k.list.wide = append(k.list.wide, starts["relative_base"])
	return starts
}

func mustRecover(t *testing.T, payload []byte) *input.File {
	t.Helper()
	data, err := Recover(payload)
	if err != nil {
		t.Fatal(err)
	}
	f, err := input.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// symbolsUsedBy returns the symbols of the relocations in a function, in order.
func symbolsUsedBy(t *testing.T, f *input.File, function string) string {
	t.Helper()
	relocs, err := f.StaticRelocs(f.Section(".text"))
	if err != nil {
		t.Fatal(err)
	}
	s := f.Symbols.Lookup(function)
	var names []string
	for _, r := range input.RelocsIn(relocs, addr.Range{Start: s.Value, End: s.Value + addr.In(s.Size)}) {
		names = append(names, f.Symbols.Name(&f.Symbols.All[r.Symbol()]))
	}
	return strings.Join(names, " ")
}

func layouts() map[string]*toy {
	return map[string]*toy{"6.1.0": {oldOrder: true, noNameIndex: true}, "6.2": {oldOrder: true}, "6.4": {}, "6.15": {noInverse: true}}
}

func TestEachLayoutGoesThereAndBack(t *testing.T) {
	for version, k := range layouts() {
		t.Run(version, func(t *testing.T) {
			payload := k.build()
			for range 2 {
				f := mustRecover(t, payload)
				for function, want := range map[string]string{
					"clear_bss":            "__brk_base __brk_limit __bss_stop __bss_start",
					"setup_arch":           "__end_of_kernel_reserve _text __bss_stop",
					"kallsyms_sym_address": "kallsyms_offsets kallsyms_relative_base",
				} {
					if got := symbolsUsedBy(t, f, function); got != want {
						t.Errorf("%s uses %q, want %q", function, got, want)
					}
				}
				var err error
				payload, err = Payload(f)
				if err != nil || !bytes.HasSuffix(payload, k.list.appendTo(nil)) {
					t.Fatalf("the list has changed: %v", err)
				}
			}
		})
	}
}

func TestKernelWithoutListGetsOnlySymbols(t *testing.T) {
	k := &toy{}
	payload := k.build()
	f := mustRecover(t, bytes.TrimSuffix(payload, k.list.appendTo(nil)))
	if s := f.Symbols.Lookup("schedule"); f.Section(".text").Relocs != nil || !s.IsFunc() || s.Size != uint64(len(ret)) {
		t.Errorf("there are relocations, or schedule is %+v", s)
	}
}

// A function that is cut short runs into whatever lies behind its new place.
func TestFunctionEndsWhereControlDoes(t *testing.T) {
	nops := strings.Repeat("\x90", 20)
	for name, c := range map[string]struct {
		before, label, after string
		isPart               bool
	}{
		"nops behind a call":    {callSelf + nops, "", ret, true},
		"label behind a call":   {callSelf, "label", ret, true},
		"label of a short jump": {"\x74\x02" + ret, "label", ret, true},
		"jump over nops":        {"\x74\x16" + ret + nops, "", ret, true},
		"overridden function":   {ret, "", nops + ret, false},
		"assembly code":         {ret, "label", ret, false},
	} {
		k := &toy{more: func(k *toy) {
			k.function("f")
			k.code(c.before)
			if c.label != "" {
				k.label(c.label)
			}
			k.code(c.after)
		}}
		want := len(c.before)
		if c.isPart {
			want += len(c.after)
		}
		if got := mustRecover(t, k.build()).Symbols.Lookup("f").Size; got != uint64(want) {
			t.Errorf("%s: the function has %d bytes, want %d", name, got, want)
		}
	}
}

func TestOffsetFromBorderIsNotTakenForCode(t *testing.T) {
	k := &toy{more: func(k *toy) {
		k.function("f")
		k.operand(movRDX, textStart+17) // inside schedule
		k.operand(movRDX, rodataStart-1)
		k.operand(movRDX, textStart+16)
		k.code(ret)
	}}
	if got, want := symbolsUsedBy(t, mustRecover(t, k.build()), "f"), "_text _etext schedule"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefusals(t *testing.T) {
	good := (&toy{}).build()
	replaced := func(old, with string) []byte { return bytes.Replace(good, []byte(old), []byte(with), 1) }
	stray := &toy{more: func(k *toy) {
		k.function("stray")
		k.operand(movRDI, brkStart)
		k.code(ret)
	}}
	for _, c := range []struct {
		payload []byte
		want    string
	}{
		{(&toy{onlyCode: true}).build(), "CONFIG_KALLSYMS_ALL"},
		{replaced("0\x001\x002\x00", "0\x002\x001\x00"), "without kallsyms"},
		{replaced("\x06T_text", "\x07T_text"), "unknown layout"},
		{stray.build(), `"stray"+0x3 means __bss_stop or __brk_base`},
		{good[:len(good)-2], "truncated"},
		{good[:len(good)/2], "truncated"},
		{slices.Concat(good, good[len(good)-4:]), "twice"},
		{slices.Concat(good, []byte{0, 0, 0, 0x90}), "no bytes"},
	} {
		if _, err := Recover(c.payload); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want a line with %q", err, c.want)
		}
	}
}

func TestDamagedBytesCauseNoPanic(t *testing.T) {
	payload := (&toy{}).build()
	const stride = 7
	for at := 0; at < len(payload); at += stride {
		damaged := bytes.Clone(payload)
		damaged[at] ^= 1 << (at / stride % 8)
		tryBothWays(t, damaged)
	}
}

func FuzzRecover(f *testing.F) {
	for _, k := range layouts() {
		f.Add(k.build())
	}
	f.Fuzz(tryBothWays)
}

func tryBothWays(t *testing.T, payload []byte) {
	data, err := Recover(payload)
	if err != nil {
		if strings.Contains(err.Error(), "\n") {
			t.Fatalf("the error has several lines: %v", err)
		}
		return
	}
	file, err := input.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = Payload(file) // it may refuse the segments
}
