package kernel

import (
	"bytes"
	"strings"
)

// namePacker spells new names with the kernel's tokens.
type namePacker struct {
	tokens *[256]string
	// starting has the tokens by their first letter.
	starting [256][]byte
}

func newNamePacker(tokens *[256]string) *namePacker {
	p := &namePacker{tokens: tokens}
	for i, token := range tokens {
		if token != "" {
			p.starting[token[0]] = append(p.starting[token[0]], byte(i))
		}
	}
	return p
}

// symbol returns a local text symbol in the fewest tokens. It leaves out letters that no token has.
func (p *namePacker) symbol(stem, suffix string) ksym {
	// The oldest kernels have buffers of 128 bytes for a name.
	const maxName, leftOut = 126, 1000
	text := "t" + stem[:min(len(stem), maxName-1-len(suffix))] + suffix
	// From the end backwards: cost[i] is the fewest tokens that spell text[i:], and first[i] the first of them.
	var cost [maxName + 1]int
	var first [maxName]int
	for i := len(text) - 1; i >= 0; i-- {
		cost[i], first[i] = cost[i+1]+leftOut, -1
		for _, t := range p.starting[text[i]] {
			if token := p.tokens[t]; strings.HasPrefix(text[i:], token) && cost[i+len(token)]+1 < cost[i] {
				cost[i] = cost[i+len(token)] + 1
				first[i] = int(t)
			}
		}
	}
	s := ksym{letter: 't'}
	var spelled []byte
	for i := 0; i < len(text); {
		if first[i] < 0 {
			i++
			continue
		}
		s.packed = append(s.packed, byte(first[i]))
		spelled = append(spelled, p.tokens[first[i]]...)
		i += len(p.tokens[first[i]])
	}
	s.name = string(bytes.TrimPrefix(spelled, []byte("t")))
	return s
}
