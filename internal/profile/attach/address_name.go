package attach

import (
	"strconv"

	"github.com/gobolt/gobolt/internal/addr"
)

// AddressName is the name that a function answers to whether or not it has a symbol.
func AddressName(entry addr.In) string { return "sub_" + strconv.FormatUint(uint64(entry), 16) }
