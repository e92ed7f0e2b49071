package hint

import "testing"

func TestForCommand(t *testing.T) {
	for message, want := range map[string]string{
		"leave it with " + SkipFuncs + ", or " + StripDebug: "leave it with --skip-funcs, or --strip-debug",
		"give the " + Options:                               "give the flags",
		"the output of " + InstrumentKernel:                 "the output of 'gobolt instrument vmlinux'",
		"use " + Instrument:                                 "use 'gobolt instrument'",
		"Options.SkipFuncs: [unknown] is no function":       "Options.SkipFuncs: [unknown] is no function",
	} {
		if got := ForCommand(message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
