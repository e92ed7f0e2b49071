package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/gobolt/gobolt/internal/format/display"
	"github.com/gobolt/gobolt/rewrite"
)

func addressCommand() command {
	return command{
		name:    "address",
		summary: "map addresses in an output back to the original and its source",
		usage:   "gobolt address OUTPUT [ADDRESS...] [flags]",
		about: `Shows the original's address, function and source line for each address in a
file that gobolt wrote. With no ADDRESS, it reads a log from standard input.`,
		examples: `  gobolt address app.opt 0x4012a7 main+0x1c './app(+0x12a7)'
  gobolt address app.opt --original app --return-addresses < backtrace.txt`,
		flags: addressFlags | namesFlags,
		run:   runAddress,
	}
}

func addressTable(s *settings) []flag {
	o := &s.addresses
	return []flag{
		{"original", "", "FILE", addressFlags, "the file that OUTPUT was made from, for its names and lines", setPath(&o.Original)},
		{"base", "", "ADDRESS", addressFlags, "where the start of OUTPUT was in memory, in hexadecimal", setHex(&o.Base)},
		{"return-addresses", "", "", addressFlags, "show the call before each address, as for a backtrace", setBool(&o.Returns)},
		{"json", "", "", addressFlags, "write JSON in place of text", setBool(&s.inspection.json)},
	}
}

func runAddress(ctx context.Context, out console, s settings) error {
	if len(s.operands) == 0 {
		return usagef("address needs a file: gobolt address OUTPUT ADDRESS...")
	}
	opts := s.addresses
	opts.Output = s.operands[0]
	opts.Addresses = s.operands[1:]
	opts.DebugFile = s.options.DebugFile
	opts.DebugDirs = s.options.DebugDirs
	if len(opts.Addresses) == 0 {
		opts.Log = os.Stdin
	}
	mapping, err := rewrite.MapAddresses(ctx, opts)
	if err != nil {
		return err
	}
	out.warn(mapping.Warnings...)
	if s.inspection.json {
		return out.printJSON(mapping)
	}
	var text strings.Builder
	for _, a := range mapping.Addresses {
		writeAddress(&text, a)
	}
	return out.print(text.String())
}

func writeAddress(text *strings.Builder, a rewrite.MappedAddress) {
	remarks := map[string]string{
		"added":      " (in code that gobolt added before it)",
		"vacated":    " (which has moved away from here)",
		"padding":    "padding",
		"runtime":    "gobolt's own code",
		"not-code":   "not in the file's code",
		"other-file": "in another file",
		"no-symbol":  "no one symbol has that name",
	}
	fmt.Fprintf(text, "%s: %s", printable(a.Query), a.Original)
	if a.Function != "" {
		fmt.Fprintf(text, " in %s", sourceName(a.Function))
	}
	fmt.Fprintln(text, remarks[a.Kind])
	for i, frame := range a.Frames {
		lead := "    "
		if i > 0 {
			lead += "inlined in "
		}
		name := cmp.Or(frame.Function, a.Function, "?")
		fmt.Fprintf(text, "%s%s at %s:%d\n", lead, sourceName(name), printable(cmp.Or(frame.File, "?")), frame.Line)
	}
}

func sourceName(symbol string) string {
	const maxLengthLog2 = 12
	return printable(display.Demangle(symbol, maxLengthLog2))
}
