package debug

import (
	"github.com/gobolt/gobolt/internal/addr"
	"github.com/gobolt/gobolt/internal/table"
)

type lineScopes struct{}
type scopeMap struct{}

func readLineScopes(*table.Output) (*lineScopes, error) { return nil, nil }
func (*lineScopes) ofTable(uint64) (scopeMap, error)    { return scopeMap{}, nil }
func (scopeMap) at(addr.In) (uint32, bool)              { return 0, false }
