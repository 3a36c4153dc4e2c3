/* SPDX-License-Identifier: MIT */
/* Allocating an object of a kind. */
#ifndef LIBGC_MALLOC_H
#define LIBGC_MALLOC_H

#include "libgc/kinds.h"

#pragma GCC visibility push(hidden)

/* What a request for @bytes takes. It saturates. */
static inline size_t malloc_padded(size_t bytes)
{
	return align_up(min_size(bytes, ADDRESS_MASK) + front.extra_bytes,
			MIN_OBJECT_BYTES);
}

/* Runs finalizers first. @bytes are padded already. Failure is NULL. */
void *malloc_try(const struct kind *kind, size_t bytes);

/* Gives what the client's out-of-memory handler does. */
void *malloc_failed(size_t bytes);

/* All three. It takes any request. */
void *malloc_slow(size_t bytes, const struct kind *kind);

/*
 * The cursor for a small request, if it has a slot. A sum that wraps is large
 * still, as is an empty request with no extra byte.
 */
ALWAYS_INLINE struct gca_cursor *malloc_cursor(size_t bytes, size_t key)
{
	size_t last_byte = bytes + front.extra_bytes - 1;

	if (unlikely(last_byte >= GCA_INLINE_BYTES))
		return NULL;
	return gca_cursor_ready(front.arena, key + last_byte / GCA_CLASS_STEP);
}

/* Relaxed: it is only a figure. */
static inline void malloc_count_immortal(ptrdiff_t bytes)
{
	__atomic_fetch_add(&GC_non_gc_bytes, (GC_word)bytes, __ATOMIC_RELAXED);
}

static inline char *malloc_fill_string(char *copy, const char *text,
				       size_t length)
{
	if (copy)
		*(char *)mempcpy(copy, text, length) = '\0';
	return copy;
}

#pragma GCC visibility pop

#endif
