package x86

import "testing"

func TestFormat(t *testing.T) {
	for code, want := range map[string]string{
		"":                     "",
		"48 89 e5 c3":          "mov %rsp,%rbp",
		"74 10":                "je 0x1012",
		"48 8d 05 f0ffffff":    "lea -0x10(%rip),%rax # 0xff7",
		"c5 f8 77 c3":          "vzeroupper",
		"c5 f8 10 05 10000000": "vmovups 0x10(%rip),%xmm0 # 0x1018",
		"f3 0f 1e fa":          "endbr64",
		"f3 48 0f ae e8":       ".byte 0xf3,0x48,0x0f,0xae,0xe8",
		"66 0f ae 35 10000000": ".byte 0x66,0x0f,0xae,0x35,0x10,0x00,0x00,0x00 # 0x1018",
		"62 f5 7c 48 58 c1":    ".byte 0x62,0xf5,0x7c,0x48,0x58,0xc1",
		"e8 00":                ".byte 0xe8",
	} {
		if got := (Arch{}).Format(hexBytes(t, code), 0x1000); got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}
