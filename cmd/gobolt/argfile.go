package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unicode"
)

// expandArgumentFiles puts the words of FILE in the place of each @FILE, as
// LLVM's tools do. An argument that names no file stays as it is.
func expandArgumentFiles(args []string) ([]string, error) {
	// A file that names itself would never end.
	const maxFiles = 1000
	var out []string
	for files := 0; len(args) > 0; {
		arg := args[0]
		args = args[1:]
		path, ok := strings.CutPrefix(arg, "@")
		if !ok {
			out = append(out, arg)
			continue
		}
		text, err := os.ReadFile(path)
		files++
		switch {
		case errors.Is(err, fs.ErrNotExist):
			out = append(out, arg)
		case err != nil:
			return nil, err
		case files > maxFiles:
			return nil, usagef("%s: over %d files of arguments; does one name itself?", arg, maxFiles)
		default:
			words, err := quotedWords(string(text))
			if err != nil {
				return nil, usagef("%s: %v", path, err)
			}
			args = append(words, args...)
		}
	}
	return out, nil
}

var errNotText = errors.New("the file is UTF-16, or no text; save it as UTF-8")

// isText tells by the zero bytes that UTF-16 is full of, and that no argument can hold.
func isText(text string) bool { return !strings.ContainsRune(text, 0) }

// quotedWords splits text at white space that is neither within quotes nor behind a backslash.
// As in a shell, a backslash at the end of a line joins it to the next.
func quotedWords(text string) (words []string, err error) {
	if !isText(text) {
		return nil, errNotText
	}
	const byteOrderMark = "\ufeff"
	text = strings.ReplaceAll(strings.TrimPrefix(text, byteOrderMark), "\r\n", "\n")
	var word []byte
	var quote byte
	var quoteAt int
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			if text[i] != '\n' {
				word = append(word, text[i])
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, quoteAt = c, i
		case quote != 0 || c > unicode.MaxASCII || !unicode.IsSpace(rune(c)):
			word = append(word, c)
		case len(word) > 0:
			words = append(words, string(word))
			word = nil
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("the %c in line %d is never closed; close it, or put a backslash before it", quote, 1+strings.Count(text[:quoteAt], "\n"))
	}
	if len(word) > 0 {
		words = append(words, string(word))
	}
	return words, nil
}
