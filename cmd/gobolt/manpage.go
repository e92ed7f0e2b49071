package main

import (
	"fmt"
	"strings"
)

// manualPage is gobolt(1) in roff. It has no date, so that releases are reproducible.
func manualPage() string {
	var page strings.Builder
	page.WriteString(`.TH GOBOLT 1 "" gobolt "User Commands"
.nh
.ad l
.SH NAME
gobolt, llvm\-bolt, perf2bolt, merge\-fdata \- make a linked ELF program faster, using a profile
.SH SYNOPSIS
.nf
`)
	all := append(commands(), tools()...)
	for _, c := range all {
		page.WriteString(roffLines(strings.ReplaceAll(c.usage, "\n  ", "\n")))
	}
	page.WriteString(`.fi
.SH DESCRIPTION
gobolt lays out the code of a program, shared library or Linux kernel again, so that what runs lies together.
Through a link named llvm\-bolt, perf2bolt or merge\-fdata, it acts as that tool.
.PP
Flags take one dash or two, and may come before or after the input.
A value follows = or is the next argument.
A boolean stands alone or takes =0 or =1.
Every command takes \-\-help and \-\-version.
.SH COMMANDS
`)
	for _, c := range all {
		writeManualSection(&page, c)
	}
	fmt.Fprintf(&page, `.SH EXIT STATUS
.TP
%d
Success, perhaps with warnings.
.TP
%d
Failure, or an interruption. An existing output is left as it was.
.TP
%d
A mistake in the command line.
.SH SEE ALSO
.BR perf\-record (1),
.BR ld (1),
and the pages in share/doc/gobolt, or in docs of the source.
`, exitSuccess, exitFailure, exitUsage)
	return page.String()
}

func writeManualSection(page *strings.Builder, c command) {
	page.WriteString(".SS " + roffLines(c.name))
	for paragraph := range strings.SplitSeq(c.about, "\n\n") {
		if strings.HasPrefix(paragraph, " ") {
			page.WriteString(".PP\n.nf\n" + roffLines(paragraph) + ".fi\n")
		} else {
			page.WriteString(".PP\n" + roffLines(paragraph))
		}
	}
	described, hints := c.helpFlags()
	for _, f := range described {
		if f.group != commonFlags {
			page.WriteString(".TP\n.B " + roffLines(f.synopsis()) + roffLines(f.help))
		}
	}
	if len(hints) > 0 {
		page.WriteString(".PP\nThese hints are checked, named in a warning, and ignored:\n" + roffLines(strings.Join(hints, "\n")))
	}
	page.WriteString(".PP\n.EX\n" + roffLines(c.examples) + ".EE\n")
}

// roffLines escapes text so that it is shown, and can be copied, as it is.
func roffLines(text string) string {
	escaped := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "\n.", "\n\\&.").Replace("\n" + text)
	return escaped[1:] + "\n"
}
