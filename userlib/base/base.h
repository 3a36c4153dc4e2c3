/* SPDX-License-Identifier: MIT */
/* Units and compiler hints that every layer uses. */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define PAGE_BITS 12
#define PAGE_BYTES ((size_t)1 << PAGE_BITS)
#define WORD_BYTES sizeof(uintptr_t)
#define CACHE_LINE 64

/* The kernel maps nothing higher unless it is asked to. */
#define ADDRESS_BITS 47
#define ADDRESS_MASK (((uintptr_t)1 << ADDRESS_BITS) - 1)

#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NOINLINE __attribute__((noinline))
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* A word of the program's memory, whatever type the program gave it. */
typedef uintptr_t __attribute__((may_alias)) word_t;

static inline size_t min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
	return a > b ? a : b;
}

static inline size_t clamp_size(size_t value, size_t least, size_t most)
{
	return min_size(max_size(value, least), most);
}

/* How far @a exceeds @b, or zero. */
static inline size_t excess(size_t a, size_t b)
{
	return a > b ? a - b : 0;
}

static inline size_t divide_up(size_t value, size_t unit)
{
	return (value + unit - 1) / unit;
}

/* In both, @unit is a power of two. */
static inline size_t align_down(size_t value, size_t unit)
{
	return value & ~(unit - 1);
}

static inline size_t align_up(size_t value, size_t unit)
{
	return align_down(value + unit - 1, unit);
}

static inline unsigned int log2_floor(size_t value)
{
	return 63 - (unsigned int)__builtin_clzll(value);
}

static inline unsigned int log2_ceiling(size_t value)
{
	return value > 1 ? log2_floor(value - 1) + 1 : 0;
}

static inline void prefetch_page(uintptr_t page)
{
#pragma GCC unroll 8
	for (size_t offset = 0; offset < PAGE_BYTES; offset += CACHE_LINE)
		__builtin_prefetch((const void *)(page + offset));
}

#endif
