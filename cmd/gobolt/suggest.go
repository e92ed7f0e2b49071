package main

import "strings"

// closest returns the candidate that word most likely misspells or abbreviates.
func closest(word string, candidates []string) (best string, ok bool) {
	limit := min(len(word)/3+1, 3)
	for _, candidate := range candidates {
		distance := editDistance(strings.ToLower(word), candidate)
		if len(word) >= 3 && strings.HasPrefix(candidate, word) {
			distance = 1
		}
		if distance <= limit && distance < len(candidate) {
			best, ok = candidate, true
			limit = distance - 1
		}
	}
	return best, ok
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
