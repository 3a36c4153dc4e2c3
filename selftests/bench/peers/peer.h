/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts another allocator behind the gcarena API. A program is compiled with the
 * peer's header forced in first. For a constant type, all of this folds away.
 */
#ifndef PEERS_PEER_H
#define PEERS_PEER_H

/* Keeps gcarena's own fast path out. */
#define GCARENA_INLINE_H
#include <gcarena.h>
#include <stdbool.h>

/* A peer has one heap, and no use for most arguments. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define PEER_INLINE static inline __attribute__((always_inline))

/* Bounds the search for a tail, so that it unrolls. No type here has more. */
enum { LAYOUT_MAX_FIELDS = 8 };

PEER_INLINE size_t layout_array_size(const gca_type *type, size_t count)
{
	const struct gca_field *fields = type->fields;

#pragma GCC unroll LAYOUT_MAX_FIELDS
	for (int i = 0; i < LAYOUT_MAX_FIELDS; i++) {
		if (!fields[i].kind)
			return count * type->size;
		if (fields[i].kind == GCA_FIELD_TAIL)
			return fields[i].offset + count * fields[i].size;
	}
	__builtin_trap();
}

PEER_INLINE bool layout_has_pointers(const gca_type *type)
{
	const struct gca_field *first = type->fields;

	return first->kind == GCA_FIELD_TAIL ? first->element != NULL :
					       first->kind != 0;
}

/* Each peer supplies this. It need not zero an object without pointers. */
PEER_INLINE void *peer_allocate(size_t size, bool has_pointers);

PEER_INLINE void *gca_new(gca_arena *arena, const gca_type *type)
{
	return peer_allocate(type->size, layout_has_pointers(type));
}

PEER_INLINE void *gca_new_array(gca_arena *arena, const gca_type *type,
				size_t count)
{
	return peer_allocate(layout_array_size(type, count),
			     layout_has_pointers(type));
}

PEER_INLINE void **gca_new_pointers(gca_arena *arena, size_t count)
{
	return peer_allocate(count * sizeof(void *), true);
}

PEER_INLINE void *gca_new_bytes(gca_arena *arena, size_t count)
{
	return peer_allocate(count, false);
}

#endif /* PEERS_PEER_H */
