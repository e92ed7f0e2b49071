package flow

type entry struct {
	distance int64
	node     Node
}

// queue is a binary heap, nearest first. Unlike container/heap, it allocates nothing for an entry.
type queue []entry

func (q *queue) push(e entry) {
	h := append(*q, e)
	i := len(h) - 1
	for ; i > 0 && h[(i-1)/2].distance > e.distance; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i] = e
	*q = h
}

func (q *queue) pop() entry {
	h := *q
	top, last := h[0], h[len(h)-1]
	h = h[:len(h)-1]
	*q = h
	if len(h) == 0 {
		return top
	}
	i := 0
	for child := 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) {
			// The sign bit picks the nearer child, where a branch would be mispredicted half the time.
			child += int(uint64(h[child+1].distance-h[child].distance) >> 63)
		}
		if last.distance <= h[child].distance {
			break
		}
		h[i] = h[child]
	}
	h[i] = last
	return top
}
