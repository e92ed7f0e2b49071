package rewrite

import (
	"context"
	"errors"
)

// Instrument writes a copy of opts.Input that counts what runs.
func Instrument(ctx context.Context, opts InstrumentOptions) (*Result, error) {
	return nil, errors.ErrUnsupported
}
