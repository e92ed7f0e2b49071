package x86

import (
	"encoding/binary"
	"slices"
)

// LoaderAudit returns position-independent code for two functions of the loader's
// auditing interface (rtld-audit(7)), and their offsets in it. la_objsearch
// answers with replacement if it is asked about name, or about any path of the
// file with that device and inode.
func (Arch) LoaderAudit(name string, device, inode uint64, replacement string) (code []byte, version, search int) {
	const statSize, sysStat = 144, 4
	le := binary.LittleEndian
	put := func(b ...byte) { code = append(code, b...) }
	putOffsetOf := func(target int) { code = le.AppendUint32(code, uint32(target-len(code)-4)) }
	code = slices.Concat([]byte(name), []byte{0}, []byte(replacement), []byte{0})

	version = len(code)
	put(0xf3, 0x0f, 0x1e, 0xfa) // endbr64
	put(0x89, 0xf8, 0xc3)       // mov %edi,%eax; ret: any version will do

	search = len(code)
	put(0xf3, 0x0f, 0x1e, 0xfa) // endbr64
	put(0x49, 0x89, 0xf8)       // mov %rdi,%r8
	put(0x48, 0x8d, 0x35)       // lea name(%rip),%rsi
	putOffsetOf(0)
	code = le.AppendUint32(append(code, 0xb9), uint32(len(name)+1)) // mov $size,%ecx
	put(0xf3, 0xa6, 0x74, 0)                                        // repe cmpsb; je replace
	afterJump := len(code)

	put(0x48, 0x81, 0xec, statSize, 0, 0, 0)                 // sub $statSize,%rsp
	put(0x4c, 0x89, 0xc7, 0x48, 0x89, 0xe6)                  // mov %r8,%rdi; mov %rsp,%rsi
	put(0xb8, sysStat, 0, 0, 0, 0x0f, 0x05)                  // mov $sysStat,%eax; syscall
	code = le.AppendUint64(append(code, 0x48, 0xb9), device) // movabs $device,%rcx
	code = le.AppendUint64(append(code, 0x48, 0xba), inode)  // movabs $inode,%rdx
	put(0x48, 0x33, 0x0c, 0x24, 0x48, 0x33, 0x54, 0x24, 8)   // xor (%rsp),%rcx; xor 8(%rsp),%rdx
	put(0x48, 0x81, 0xc4, statSize, 0, 0, 0)                 // add $statSize,%rsp
	put(0x48, 0x09, 0xc8, 0x48, 0x09, 0xd0)                  // or %rcx,%rax; or %rdx,%rax
	put(0x74, 4, 0x4c, 0x89, 0xc0, 0xc3)                     // je replace; mov %r8,%rax; ret

	code[afterJump-1] = byte(len(code) - afterJump)
	put(0x48, 0x8d, 0x05) // replace: lea replacement(%rip),%rax
	putOffsetOf(len(name) + 1)
	put(0xc3) // ret
	return code, version, search
}
