/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the place of gcarena's allocation fast path, with mimalloc's. */
#ifndef PEERS_MIMALLOC_H
#define PEERS_MIMALLOC_H

#include <mimalloc.h>
#include <string.h>

#include "peer.h"

#define EXPLICIT_FREES true
#define discard mi_free

PEER_INLINE void *peer_allocate(size_t size, bool has_pointers)
{
	void *object;

	if (!__builtin_constant_p(size) || size > MI_SMALL_SIZE_MAX)
		return has_pointers ? mi_zalloc(size) : mi_malloc(size);

	/* Zeroed here, the fields that the caller fills cost nothing. */
	object = mi_malloc_small(size);
	if (object && has_pointers)
		memset(object, 0, size);
	return object;
}

#endif /* PEERS_MIMALLOC_H */
