package arm64

import "encoding/binary"

// LoaderAudit returns position-independent code for two functions of the loader's
// auditing interface (rtld-audit(7)), and their offsets in it. la_objsearch
// answers with replacement if it is asked about name, or about any path of the
// file with that device and inode.
func (Arch) LoaderAudit(name string, device, inode uint64, replacement string) (code []byte, version, search int) {
	const deviceAt, inodeAt, replacementAt = 0, 8, 16
	put := func(words ...word) { code = append(code, assemble(words...)...) }
	putAimed := func(w word, target int) {
		w, _ = w.aimed(int64(target - len(code)))
		put(w)
	}
	code = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, device), inode)
	code = append(code, replacement+"\x00"...)
	nameAt := len(code)
	code = append(code, name+"\x00"...)
	code = append(code, make([]byte, -len(code)&(instSize-1))...)

	version = len(code)
	put(btiC, opRET.with(0, linkRegister)) // any version will do

	replace := len(code)
	putAimed(opADR, replacementAt) // adr x0, replacement
	put(opRET.with(0, linkRegister))

	search = len(code)
	put(btiC, 0xaa0003e1)              // mov x1, x0
	putAimed(opADR.with(4, 0), nameAt) // adr x4, name
	compare := len(code)
	put(0x38401402, 0x38401483)   // ldrb w2, [x0], #1; ldrb w3, [x4], #1
	put(0x2a030045)               // orr w5, w2, w3
	putAimed(0x34000005, replace) // cbz w5, replace: both have ended
	put(0x6b03005f)               // cmp w2, w3
	putAimed(0x54000000, compare) // b.eq compare

	put(0xd10203ff, 0x92800c60)    // sub sp, sp, #sizeof(struct stat); mov x0, #AT_FDCWD
	put(0x910003e2, 0xd2800003)    // mov x2, sp; mov x3, #0
	put(0xd28009e8, 0xd4000001)    // mov x8, #__NR_newfstatat; svc #0
	put(0xa8c80fe2)                // ldp x2, x3, [sp], #sizeof(struct stat)
	putAimed(0x58000004, deviceAt) // ldr x4, device
	putAimed(0x58000005, inodeAt)  // ldr x5, inode
	put(0xeb04005f, 0xfa450060)    // cmp x2, x4; ccmp x3, x5, #0, eq
	put(0xfa400800)                // ccmp x0, #0, #0, eq
	putAimed(0x54000000, replace)  // b.eq replace
	put(0xaa0103e0)                // mov x0, x1
	put(opRET.with(0, linkRegister))
	return code, version, search
}
