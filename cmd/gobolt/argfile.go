package main

import (
	"errors"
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
		switch files++; {
		case errors.Is(err, fs.ErrNotExist):
			out = append(out, arg)
		case err != nil:
			return nil, err
		case files > maxFiles:
			return nil, usagef("%s: over %d files of arguments; does one name itself?", arg, maxFiles)
		default:
			args = append(quotedWords(strings.TrimPrefix(string(text), byteOrderMark)), args...)
		}
	}
	return out, nil
}

// quotedWords splits text at white space that is neither within quotes nor behind a backslash.
func quotedWords(text string) (words []string) {
	var word []byte
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word = append(word, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 || c > unicode.MaxASCII || !unicode.IsSpace(rune(c)):
			word = append(word, c)
		case len(word) > 0:
			words, word = append(words, string(word)), nil
		}
	}
	if len(word) > 0 {
		words = append(words, string(word))
	}
	return words
}
