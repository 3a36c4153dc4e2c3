/* SPDX-License-Identifier: MIT */
/* Walking the heap, and describing it. */
#ifndef LIBGC_INSPECT_H
#define LIBGC_INSPECT_H

#include "libgc/front.h"

typedef void object_visitor(void *context, const struct object *object);

/* Under the lock. */
void inspect_objects(object_visitor *visit, void *context);

/* Whether the last collection has reached it, or the present one so far. */
static inline bool inspect_is_marked(const struct object *object)
{
	return bitmap_test(object->block->marked, object->slot);
}

#endif
