package stock

import (
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/program"
)

// kallsyms has no types, so much is told by the form of a name.

// isFunctionName tells the names that only a compiler, objtool or a rewrite gives to code.
func isFunctionName(name string) bool {
	return program.IsPrefixName(name) || strings.HasPrefix(name, "__SCT__") || strings.Contains(name, ".cold") || strings.HasSuffix(name, ".gate")
}

// isCodeName reports whether a name in code is not one of the linker script's borders.
func isCodeName(name string) bool {
	if !strings.HasPrefix(name, "_") || isFunctionName(name) {
		return true
	}
	stem := strings.TrimSuffix(strings.TrimSuffix(name, "_start"), "_end")
	if stem != name {
		return !strings.HasSuffix(stem, "_text") && stem != "__indirect_thunk" && stem != "__bolt_reserved"
	}
	return !slices.Contains([]string{"_text", "_stext", "_etext", "_sinittext", "_einittext"}, name)
}

// isLocalLabel tells the names that assembly code gives to places inside a function.
func isLocalLabel(name string) bool { return strings.HasPrefix(name, ".") }

// stemOf returns the name of the function that a cold part belongs to.
func stemOf(name string) string {
	stem, _, _ := strings.Cut(name, ".cold")
	return stem
}

func marksEnd(name string) bool {
	return strings.HasPrefix(name, "__stop_") || strings.HasPrefix(name, "__end_") || strings.HasPrefix(name, "__") && strings.HasSuffix(name, "_end") ||
		slices.Contains([]string{"_end", stopLookup, "_etext", "_einittext", "_edata", "__bss_stop", "__brk_limit"}, name)
}

// isBorder tells the names that the linker script gives to places in data.
func isBorder(name string) bool {
	marksStart := strings.HasPrefix(name, "__start_") || strings.HasSuffix(name, "_start") || strings.HasSuffix(name, "_begin") || name == startBrk
	return marksEnd(name) || strings.HasPrefix(name, "__") && marksStart
}
