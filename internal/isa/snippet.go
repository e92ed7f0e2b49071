package isa

import "github.com/gobolt/gobolt/internal/addr"

// Snippet is a few instructions to put among the input's. Its bytes are right
// for the address 0, with the target of each link at 0 too.
type Snippet struct {
	Bytes []byte
	Links []Link
	// Steps say where it moves the stack pointer, which it leaves as it found it.
	Steps []Step
}

// Link is a field of a snippet that is filled in once all has its address.
type Link struct {
	Offset uint8
	Field  Field
	To     Anchor
	Input  addr.In // unless To has to do with counting
}

// Anchor is what a link names.
type Anchor uint8

// The anchors.
const (
	ToInput           Anchor = iota // data of the input
	ToCounter                       // the address of the snippet's counter
	ToCounterNumber                 // its number
	ToTargetRoutine                 // the routine that counts the target of an indirect branch
	ToCountRoutine                  // the routine that counts an edge by processor
	ToTargetTable                   // the table in which probes count those targets without the routine
	ToTargetTableSize               // its size in bytes
	ToTargetBase                    // what the targets in it are measured from
	ToCallee                        // a function of the input, to call it
	ToTable                         // the copy of the table that the CompactJumpTable at Input reads
)

// Step says that from Offset on, the stack pointer is Depth bytes lower than at the snippet's start.
type Step struct {
	Offset uint8
	Depth  uint16
}
