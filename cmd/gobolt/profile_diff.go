package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/gobolt/gobolt/rewrite"
)

func runDiff(ctx context.Context, out console, s settings) error {
	if len(s.operands) != 2 {
		return usagef("profile diff takes two profiles: gobolt profile diff A B")
	}
	d, err := rewrite.DiffProfiles(ctx, s.operands[0], s.operands[1])
	if err != nil {
		return err
	}
	out.warn(d.Warnings...)
	top := s.showing.rows()
	if s.showing.json {
		d.OnlyA, d.OnlyB = first(d.OnlyA, top), first(d.OnlyB, top)
		d.Changed, d.Unknown = first(d.Changed, top), first(d.Unknown, top)
		return out.printJSON(d)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "A: %s %s in %s\n", grouped(d.A.Total), countedThings(d.A.Sampled), printable(s.operands[0]))
	fmt.Fprintf(&text, "B: %s %s in %s\n", grouped(d.B.Total), countedThings(d.B.Sampled), printable(s.operands[1]))
	fmt.Fprintf(&text, "functions: %d only in A, %d only in B, %d changed, %d unchanged\n", len(d.OnlyA), len(d.OnlyB), len(d.Changed), d.Unchanged)
	text.WriteString(changeTable("only in A", d, d.OnlyA, top))
	text.WriteString(changeTable("only in B", d, d.OnlyB, top))
	text.WriteString(changeTable("changed", d, d.Changed, top))
	text.WriteString(changeTable("unknown, as only one side has probes", d, d.Unknown, top))
	return out.print(text.String())
}

func changeTable(title string, d *rewrite.ProfileDiff, changes []rewrite.FunctionChange, top int) string {
	if len(changes) == 0 {
		return ""
	}
	const row = "%15s %15s %16s  %s\n"
	var text strings.Builder
	fmt.Fprintf(&text, "\n"+row, "A", "B", "change", title)
	for _, c := range first(changes, top) {
		name := shownName(cmp.Or(c.B.Name, c.A.Name))
		if c.A.Name != "" && c.B.Name != "" && c.A.Name != c.B.Name {
			name += " (" + shownName(c.A.Name) + " in A)"
		}
		if d.A.Sampled == d.B.Sampled {
			fmt.Fprintf(&text, row, grouped(c.A.Count), grouped(c.B.Count), signedChange(c.A.Count, c.B.Count), name)
			continue
		}
		a := float64(c.A.Count) / float64(max(d.A.Total, 1))
		b := float64(c.B.Count) / float64(max(d.B.Total, 1))
		fmt.Fprintf(&text, row, percent(a), percent(b), fmt.Sprintf("%+.1f points", 100*(b-a)), name)
	}
	return text.String() + rowsLeftOut(len(changes), top)
}

func signedChange(a, b uint64) string {
	if b < a {
		return "-" + grouped(a-b)
	}
	return "+" + grouped(b-a)
}
