//go:build amd64 || arm64

package bindmount

import (
	"debug/elf"
	"runtime"
)

func loopCode() *byte

func launcherLoop() (*byte, elf.Machine) {
	if runtime.GOARCH == "arm64" {
		return loopCode(), elf.EM_AARCH64
	}
	return loopCode(), elf.EM_X86_64
}
