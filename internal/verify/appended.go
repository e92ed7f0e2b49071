package verify

import "bytes"

// checkAppended makes sure that what was appended to the input ends the output.
func checkAppended(p *pair) error {
	_, was := p.old.Extras()
	if len(bytes.Trim(was.Data, "\x00")) == 0 {
		return nil
	}
	if _, now := p.new.Extras(); !bytes.HasSuffix(now.Data, was.Data) {
		p.differ(0, "the %d bytes that were appended to the original are changed or gone", len(was.Data))
	}
	p.checked("appended bytes", len(was.Data))
	return nil
}
