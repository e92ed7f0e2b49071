// Package reason says why a function is not free. Each reason has a stable
// code for programs, and a sentence and a cure for people.
package reason

import "strings"

// Reason is a code, and for some codes a colon and the name of a section. The zero value is no reason.
type Reason string

// NamedBySection is the reason for code that a section of unknown purpose names.
func NamedBySection(name string) Reason { return namedBySection + ":" + Reason(name) }

// UnknownKernelTable is the reason for code that an unknown table in a kernel's section names.
func UnknownKernelTable(section string) Reason { return unknownKernelTable + ":" + Reason(section) }

// Code returns the stable code.
func (r Reason) Code() string {
	code, _, _ := strings.Cut(string(r), ":")
	return code
}

// String returns the sentence.
func (r Reason) String() string {
	code, section, _ := strings.Cut(string(r), ":")
	return strings.Replace(r.group().sentences[Reason(code)], "%s", section, 1)
}

// MarshalText returns the sentence.
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// Cure says what a user can do about it.
func (r Reason) Cure() string { return r.group().cure }

func (r Reason) group() group {
	code := Reason(r.Code())
	for _, g := range table {
		if g.sentences[code] != "" {
			return g
		}
	}
	return group{}
}
