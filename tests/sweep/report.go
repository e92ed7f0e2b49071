package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

func count(outcomes []outcome, v verdict) (n int) {
	for _, o := range outcomes {
		if o.verdict == v {
			n++
		}
	}
	return n
}

func report(outcomes []outcome) string {
	var text strings.Builder
	fmt.Fprintf(&text, "| Outcome | Files |\n|---|--:|\n| Rewritten and verified | %d |\n| Refused | %d |\n| Crashes | %d |\n| Mismatches | %d |\n",
		count(outcomes, verified), count(outcomes, refused), count(outcomes, crashed), count(outcomes, mismatched))

	var moved, total uint64
	unmoved, refusals := 0, map[string][]string{}
	for _, o := range outcomes {
		moved, total = moved+o.code.Moved, total+o.code.Total
		if o.verdict == verified && o.code.Moved == 0 {
			unmoved++
		}
		if o.verdict == refused {
			refusals[o.reason()] = append(refusals[o.reason()], o.path)
		}
	}
	if total > 0 {
		fmt.Fprintf(&text, "\nOf %.1f MB of code in the verified files, %.1f%% moved. In %d of those files nothing moved.\n",
			float64(total)/1e6, 100*float64(moved)/float64(total), unmoved)
	}
	if len(refusals) > 0 {
		text.WriteString("\n| Reason for refusal | Files | Example |\n|---|--:|---|\n")
	}
	commonestFirst := func(a, b string) int { return cmp.Or(len(refusals[b])-len(refusals[a]), cmp.Compare(a, b)) }
	for _, reason := range slices.SortedFunc(maps.Keys(refusals), commonestFirst) {
		fmt.Fprintf(&text, "| %s | %d | %#q |\n", strings.ReplaceAll(reason, "|", `\|`), len(refusals[reason]), slices.Min(refusals[reason]))
	}
	for _, o := range outcomes {
		if o.verdict == crashed || o.verdict == mismatched {
			fmt.Fprintf(&text, "\n- %#q %s: %#q", o.path, o.verdict, o.message)
		}
	}
	return strings.TrimRight(text.String(), "\n") + "\n"
}

// reason is the message's last line, without what is particular to the file.
func (o outcome) reason() string {
	line := o.message[strings.LastIndexByte(o.message, '\n')+1:]
	line = strings.TrimPrefix(strings.TrimPrefix(line, "gobolt: "), o.path+": ")
	return regexp.MustCompile(`\b(0x|sub_)[0-9a-f]+`).ReplaceAllString(line, "…")
}
