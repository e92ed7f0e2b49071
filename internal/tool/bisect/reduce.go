package bisect

import "slices"

// Delta debugging. If either half of the suspects fails alone, the search goes on
// in that half. Otherwise the fault needs some of both: each half is reduced in
// turn, with what is needed of the other held fixed. That takes about 2k log n
// runs for k culprits. Every set that is returned was seen to fail, even where
// adding a suspect can hide the fault; a last pass then drops what is not needed.

// oracle reports whether the test fails when just these suspects are rewritten.
type oracle func(suspects []int) (bool, error)

// minimize returns a failing subset from which no one member can be dropped. The whole set must fail, and the empty set pass.
func minimize(all []int, fails oracle) ([]int, error) {
	set, err := reduce(nil, all, fails)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(set) && len(set) > 1; {
		rest := slices.Concat(set[:i], set[i+1:])
		failed, err := fails(rest)
		if err != nil {
			return nil, err
		}
		i++
		if failed {
			// Members that were needed so far may not be without this one.
			set = rest
			i = 0
		}
	}
	return set, nil
}

// reduce returns those of the suspects that fail together with fixed, as all of them do.
func reduce(fixed, suspects []int, fails oracle) ([]int, error) {
	if len(suspects) <= 1 {
		return suspects, nil
	}
	low, high := suspects[:len(suspects)/2], suspects[len(suspects)/2:]
	for _, half := range [][]int{low, high} {
		failed, err := fails(slices.Concat(fixed, half))
		if err != nil {
			return nil, err
		}
		if failed {
			return reduce(fixed, half, fails)
		}
	}
	low, err := reduce(slices.Concat(fixed, high), low, fails)
	if err != nil {
		return nil, err
	}
	high, err = reduce(slices.Concat(fixed, low), high, fails)
	return slices.Concat(low, high), err
}
