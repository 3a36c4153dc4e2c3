/* SPDX-License-Identifier: MIT */
/* Bitmaps as arrays of 64-bit words. Sizes are in bits. */
#ifndef BASE_BITMAP_H
#define BASE_BITMAP_H

#include "base/base.h"

static inline uint64_t bit_in_word(size_t bit)
{
	return (uint64_t)1 << (bit % 64);
}

/* The lowest @count bits, for a count of 1 or more. */
static inline uint64_t low_bits(size_t count)
{
	return count >= 64 ? UINT64_MAX : bit_in_word(count) - 1;
}

/* Clears the lowest bit of *@bits and returns its position. */
static inline size_t pop_lowest(uint64_t *bits)
{
	size_t position = (unsigned int)__builtin_ctzll(*bits);

	*bits &= *bits - 1;
	return position;
}

/* The baseline instruction set has no popcnt, and the builtin would be a call. */
static inline size_t count_bits(uint64_t bits)
{
	bits -= bits >> 1 & UINT64_MAX / 3;
	bits = (bits & UINT64_MAX / 5) + (bits >> 2 & UINT64_MAX / 5);
	return ((bits + (bits >> 4)) & UINT64_MAX / 17) * (UINT64_MAX / 255) >>
	       56;
}

static inline bool bitmap_test(const uint64_t *map, size_t bit)
{
	return map[bit / 64] >> (bit % 64) & 1;
}

static inline void bitmap_set(uint64_t *map, size_t bit)
{
	map[bit / 64] |= bit_in_word(bit);
}

static inline void bitmap_clear(uint64_t *map, size_t bit)
{
	map[bit / 64] &= ~bit_in_word(bit);
}

static inline void bitmap_fill(uint64_t *map, size_t first, size_t count,
			       bool value)
{
	while (count) {
		size_t here = min_size(count, 64 - first % 64);
		uint64_t bits = low_bits(here) << (first % 64);

		if (value)
			map[first / 64] |= bits;
		else
			map[first / 64] &= ~bits;
		first += here;
		count -= here;
	}
}

/* The first bit from @from on that equals @value, or @size. */
static inline size_t bitmap_find(const uint64_t *map, size_t size, size_t from,
				 bool value)
{
	while (from < size) {
		uint64_t bits = value ? map[from / 64] : ~map[from / 64];

		bits >>= from % 64;
		if (bits)
			return min_size(from + pop_lowest(&bits), size);
		from = align_down(from, 64) + 64;
	}
	return size;
}

static inline size_t bitmap_count(const uint64_t *map, size_t size)
{
	size_t count = 0;

	for (size_t word = 0; word < size / 64; word++)
		count += count_bits(map[word]);
	return count;
}

/* The bits from @first up to, but not including, @end. */
struct run {
	size_t first, end;
};

static inline size_t run_length(struct run run)
{
	return run.end - run.first;
}

/* Advances @run, which starts zeroed, to the next stretch of set bits. */
static inline bool bitmap_next_run(const uint64_t *map, size_t size,
				   struct run *run)
{
	run->first = bitmap_find(map, size, run->end, true);
	run->end = bitmap_find(map, size, run->first, false);
	return run->first < size;
}

/* Finds the first stretch of at least @length set bits. */
static inline bool bitmap_fit(const uint64_t *map, size_t size, size_t length,
			      struct run *run)
{
	*run = (struct run){ 0, 0 };
	while (bitmap_next_run(map, size, run)) {
		if (run_length(*run) >= length)
			return true;
	}
	return false;
}

#endif
