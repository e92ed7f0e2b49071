// Package rewrite optimizes linked ELF programs, shared libraries and Linux kernels.
// It does all that the gobolt command does.
//
// [Train] is the shortest way to a faster file: it records a profile by running a command,
// and optimizes by it. [Instrument] and [Optimize] are its two halves.
//
// [OptimizeAll] does so for every file of an application. [Exec] runs a command on those copies, and [Compare] measures them.
//
// [Verify] checks a rewritten file, [Bisect] finds the functions whose rewriting breaks
// a test, and [Inspect] shows what a rewrite would know about a file.
//
// [MapAddresses] leads from an output's addresses back to the source, and [Cover] tells which code a workload runs.
//
// [ConvertProfiles], [MergeProfiles], [SummarizeProfile], [DiffProfiles], [ResetProfile] and
// [CollectProfile] work on profiles.
//
// No function prints. One that fails, or whose context is cancelled, leaves its output files as they were.
package rewrite
