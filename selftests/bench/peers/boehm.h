/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes the place of gcarena's allocation fast path. It calls libgc as programs
 * do or, with BOEHM_INLINE, pops libgc's free lists itself, which is faster.
 */
#ifndef PEERS_BOEHM_H
#define PEERS_BOEHM_H

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc/gc_inline.h>

#include "peer.h"

#ifndef BOEHM_INLINE
#define BOEHM_INLINE false
#endif

/* The thread's free lists, by size in granules. They are roots. */
extern __thread void *boehm_free_lists[GC_TINY_FREELISTS];

/*
 * Popping the list here saves the library call that GC_MALLOC_WORDS makes for
 * each object. libgc does not follow the links between pointer-free objects,
 * so those come from its own thread-local lists.
 */
PEER_INLINE void *pop_free_list(size_t size, bool has_pointers)
{
	size_t granules = (size + GC_GRANULE_BYTES - 1) / GC_GRANULE_BYTES;
	void **object;

	if (!has_pointers)
		return GC_malloc_kind(size, GC_I_PTRFREE);
	if (!granules || granules >= GC_TINY_FREELISTS)
		return GC_malloc_kind(size, GC_I_NORMAL);

	object = boehm_free_lists[granules];
	if (__builtin_expect(!object, 0)) {
		GC_generic_malloc_many(granules * GC_GRANULE_BYTES, GC_I_NORMAL,
				       &boehm_free_lists[granules]);
		object = boehm_free_lists[granules];
		if (!object)
			return NULL;
	}
	boehm_free_lists[granules] = *object;
	__builtin_prefetch(*object, 1);
	/* A collection must find the rest of the list before its link goes. */
	__asm__ volatile("" ::: "memory");
	*object = NULL;
	return object;
}

PEER_INLINE void *peer_allocate(size_t size, bool has_pointers)
{
	if (BOEHM_INLINE)
		return pop_free_list(size, has_pointers);
	return has_pointers ? GC_MALLOC(size) : GC_MALLOC_ATOMIC(size);
}

#endif /* PEERS_BOEHM_H */
