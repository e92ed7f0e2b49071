//go:build !amd64 && !arm64

package bindmount

import "debug/elf"

func launcherLoop() (*byte, elf.Machine) { return nil, elf.EM_NONE }
