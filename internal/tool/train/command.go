package train

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gobolt/gobolt/internal/atomicfile"
)

const (
	placeholder  = "{}"
	fileVariable = "GOBOLT_TRAIN_FILE"
)

// plainRune replaces a character that could mean something to a shell or to the loader.
func plainRune(r rune) rune {
	if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("/._-+", r) {
		return r
	}
	return '_'
}

func isPlain(path string) bool { return strings.Map(plainRune, path) == path }

// expand replaces each placeholder without putting any odd character in the command.
// Outside quotes, a path that has some comes from a variable. Text in quotes may be
// parsed again, as by sh -c, so there it is always plainPath, which needs no quoting.
func expand(command, path, plainPath string) string {
	var out strings.Builder
	var quote byte
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case strings.HasPrefix(command[i:], placeholder):
			if quote != 0 || path == plainPath {
				out.WriteString(plainPath)
			} else {
				// This is one word even within quotes that the scan has missed, as in "$(cat "{}")".
				out.WriteString(`${` + fileVariable + `+"$` + fileVariable + `"}`)
			}
			i++
			continue
		case c == '\\' && quote != '\'' && i+1 < len(command):
			out.WriteByte(c)
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		}
		out.WriteByte(command[i])
	}
	return out.String()
}

// shellWord matches a word, or a part of one that is quoted or assigned.
var shellWord = regexp.MustCompile("[^\\s;&|()<>='\"`]+")

func isPathTo(word, file string) bool {
	return strings.Contains(word, "/") && atomicfile.SameFile(word, file)
}

func hasPathTo(command, file string) bool {
	return slices.ContainsFunc(shellWord.FindAllString(command, -1), func(word string) bool { return isPathTo(word, file) })
}

// redirectPaths makes the paths in command that lead to file lead to the copy in the mirror.
func redirectPaths(command, file string, m *mirror) string {
	return shellWord.ReplaceAllStringFunc(command, func(word string) string {
		if !isPathTo(word, file) {
			return word
		}
		// A program may go by the name that it is called by.
		dir, base := filepath.Split(word)
		dir, _ = atomicfile.Resolve(dir)
		if path := m.of(filepath.Join(dir, base)); isPlain(path) && atomicfile.SameFile(path, m.copy) {
			return path
		}
		return placeholder
	})
}
