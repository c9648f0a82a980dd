package javafmt

import (
	"cmp"
	"math/bits"
	"slices"
)

// HashMapOrder returns the iteration order of a java.util.HashMap into which
// keys were put one by one. It may differ within a bucket that holds more than
// eight keys in a table of 64 or more, which Java turns into a tree.
func HashMapOrder(keys []string) []string { return SizedHashMapOrder(16, keys) }

// SizedHashMapOrder is [HashMapOrder] for a map made with an initial capacity.
func SizedHashMapOrder(capacity int, keys []string) []string {
	const longestChain, leastTreeTable = 8, 64
	order := make([]string, 0, len(keys))
	hashes := make(map[string]uint32, len(keys))
	buckets := uint32(1) << bits.Len(uint(max(capacity, 1)-1))
	bucketOf := func(key string) uint32 { return hashes[key] & (buckets - 1) }
	chainLength := func(bucket uint32) (n int) {
		for _, key := range order {
			if bucketOf(key) == bucket {
				n++
			}
		}
		return n
	}
	for _, key := range keys {
		if _, repeated := hashes[key]; repeated {
			continue
		}
		hash := StringHash(key)
		hashes[key] = hash ^ hash>>16
		order = append(order, key)
		if buckets < leastTreeTable && chainLength(bucketOf(key)) > longestChain {
			buckets *= 2
		}
		if len(order) > int(buckets*3/4) {
			buckets *= 2
		}
	}
	slices.SortStableFunc(order, func(a, b string) int { return cmp.Compare(bucketOf(a), bucketOf(b)) })
	return order
}
