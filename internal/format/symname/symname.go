// Package symname takes apart the names of functions. Go's hold the dots and slashes that start a suffix in other languages.
package symname

import (
	"regexp"
	"strings"
)

var (
	// sourceFile ends the FILE of NAME/FILE/N, which may be empty.
	sourceFile = regexp.MustCompile(`(/|\.(c|cc|cpp|cxx|c\+\+|C|m|mm|[sS]|o|f|f90|F90|rs|go)|/ld-temp.*|/<.*>)$`)
	// cloneSuffix is what compilers and rewriters put behind a name and a dot.
	cloneSuffix = regexp.MustCompile(`^(\d+|cold|warm|part|isra|constprop|lto_priv|llvm|__uniq|__part|localalias|clone|specialized|_omp_fn|org|gate|cfi)(\.|$)`)
	goSuffix    = regexp.MustCompile(`(\.abi0|\.abiinternal)?(\.cold(\.\d+)?)?$`)
)

// CutLocal removes the "/N" or "/FILE/N" by which a profile tells local symbols apart.
func CutLocal(name string) (symbol string, isLocal bool) {
	symbol, isLocal = CutNumber(name)
	if first, _, hasMore := strings.Cut(symbol, "/"); isLocal && hasMore && (isMangled(symbol) || sourceFile.MatchString(symbol)) {
		return first, true
	}
	return symbol, isLocal
}

// CutNumber removes only a "/N".
func CutNumber(name string) (rest string, found bool) {
	rest = strings.TrimRight(name, "0123456789")
	if len(rest) == len(name) || !strings.HasSuffix(rest, "/") {
		return name, false
	}
	return rest[:len(rest)-1], true
}

func isMangled(name string) bool {
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R")
}

// Stem is a name without what tells local symbols, split-off parts and a compiler's clones apart.
func Stem(name string) string {
	name, _ = CutLocal(name)
	base, rest, hasDot := strings.Cut(name, ".")
	switch {
	case !hasDot || base == "":
		return name
	case isMangled(name) || cloneSuffix.MatchString(rest):
		return base
	case strings.Contains(rest, ".abi") || strings.Contains(rest, ".cold"):
		return goSuffix.ReplaceAllString(name, "")
	}
	return name
}

// IsLiteral tells the names of Go's methods and generic functions, which as regular expressions are faulty or match other names.
func IsLiteral(name string) bool {
	return strings.Contains(name, ".(*") && !strings.Contains(name, `\`) || goBrackets.MatchString(name)
}

var goBrackets = regexp.MustCompile(`^[^\\]*\[(go\.shape\.|\.\.\.\]|\]\w)[^\\]*$`)
