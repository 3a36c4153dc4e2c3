/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a workload is written against. It calls the gcarena API; each header in
 * peers/ puts another allocator behind the same calls. So that the peers need
 * not clear memory, no workload reads data or added elements before it has
 * written them.
 */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <gcarena.h>
#include <math.h>
#include <stdbool.h>

/* Where nothing collects, a workload hands each dead object to discard(). */
#ifndef EXPLICIT_FREES
#define EXPLICIT_FREES false
#define discard(object) ((void)(object))
#endif

extern gca_arena *arena;

/* Returns a checksum, which does not depend on the allocator. */
uint64_t workload_run(void);

/* @count at scale 1, in proportion at others, and never 0. */
size_t scaled(size_t count);

/* The depth of a binary tree that is scaled likewise, and at least 4. */
static inline int scaled_depth(int depth)
{
	depth = (int)lround(log2((double)scaled(1UL << depth)));
	return depth > 4 ? depth : 4;
}

_Noreturn void check_failed(const char *file, int line, const char *condition);

#define CHECK(condition) \
	((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))

static inline void *allocated(void *object)
{
	CHECK(object);
	return object;
}

#define NEW(type) allocated(gca_new(arena, &(type)))
#define NEW_ARRAY(type, count) allocated(gca_new_array(arena, &(type), count))
#define NEW_POINTERS(count) allocated(gca_new_pointers(arena, count))
#define NEW_BYTES(count) allocated(gca_new_bytes(arena, count))
#define RESIZE(object, type, count) \
	allocated(gca_resize(arena, object, &(type), count))

/* A one-to-one hash. The hashes of 0, 1, 2... serve as random numbers. */
static inline uint64_t scramble(uint64_t number)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

	number = (number + 1) * golden_ratio;
	number = (number ^ number >> 32) * golden_ratio;
	return number ^ number >> 29;
}

/* Maps a random number onto 0 to @bound - 1. */
static inline size_t below(uint64_t random, size_t bound)
{
	return (size_t)((__uint128_t)random * bound >> 64);
}

#endif /* WORKLOAD_H */
