package main

import (
	"strings"
	"testing"

	"github.com/gobolt/gobolt/rewrite"
)

func TestSummary(t *testing.T) {
	got := summary("a\nb", &rewrite.Result{
		Functions: rewrite.Tally{Total: 1200, Free: 1180, Rigid: 16, Pinned: 4, Moved: 300},
		Bytes:     rewrite.Tally{Total: 2000000, Free: 1980000, Rigid: 19999, Pinned: 1, Moved: 580000},
		Reasons: []rewrite.Reason{
			{Treatment: "rigid", Reason: "rare", Functions: 1, Bytes: 1},
			{Treatment: "pinned", Reason: "skipped", Functions: 4, Example: "\x1b[2J"},
			{Treatment: "rigid", Reason: "data in code", Functions: 14, Example: "aes"},
			{Treatment: "rigid", Reason: "strided jump", Functions: 1, Bytes: 9, Example: strings.Repeat("x", 99)},
		},
		Profile: &rewrite.ProfileResult{
			Matched:  0.99999,
			HotBytes: rewrite.Change{Before: 128000, After: 64000},
			HotPages: rewrite.Change{Before: 10, After: 11},
		},
	})
	const want = `gobolt: wrote a\nb
                   total         free        rigid       pinned        moved
  functions        1,200        1,180           16            4          300
  bytes        2,000,000    1,980,000       19,999            1      580,000
  of bytes        100.0%        99.0%         0.9%         0.0%        29.0%
  14 rigid: data in code (aes, ...)
  4 pinned: skipped (\x1b[2J, ...)
  1 rigid: strided jump (xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx...)
  --stats lists all 4 reasons
  profile matched  99.9%
  hot bytes        128,000 -> 64,000 (-50.0%)
  hot pages        10 -> 11 (+10.0%)
  taken branches   0 -> 0
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestEmptyResult(t *testing.T) {
	if got := summary("out", &rewrite.Result{}); strings.Contains(got, "NaN") || strings.Contains(got, "profile") {
		t.Errorf("summary:\n%s", got)
	}
	var stats strings.Builder
	if err := writeStats(&stats, rewrite.Result{}); err != nil || strings.Contains(stats.String(), "null") {
		t.Errorf("stats: %v\n%s", err, &stats)
	}
}

func TestWarnOfPoorMatch(t *testing.T) {
	for matched, want := range map[float64]int{0.1: 1, 0.9: 0} {
		result := rewrite.Result{Profile: &rewrite.ProfileResult{Matched: matched}}
		warnOfPoorMatch(&result)
		if len(result.Warnings) != want {
			t.Errorf("%v matched: warnings %q", matched, result.Warnings)
		}
	}
}
