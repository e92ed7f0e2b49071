// Package aarch64 tries what is particular to AArch64, in an emulator.
package aarch64

import (
	"testing"

	"github.com/gobolt/gobolt/tests/internal/harness"
)

var gobolt harness.Gobolt

func TestMain(m *testing.M) { harness.Main(m, &gobolt) }
