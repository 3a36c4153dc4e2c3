/* SPDX-License-Identifier: MIT */
/*
 * A link is a word, anywhere, that is cleared when a given object dies. It is
 * dropped then, or when the object that holds it dies. For heaps that never move.
 */
#ifndef COLLECTOR_LINKS_H
#define COLLECTOR_LINKS_H

#include "collector/aged_map.h"
#include "collector/trace.h"

enum link_kind {
	LINK_SHORT, /* is cleared before finalizers keep anything */
	LINK_LONG, /* only once they no longer do */
	LINK_KINDS
};

/* These three need the arena's lock, and return 0 or an errno. */

/* EEXIST: it was there, and now follows @object. */
int links_add(struct aged_map *links, uintptr_t link, uintptr_t object);

/* ENOENT, or EEXIST if @to is another link. */
int links_move(struct aged_map *links, uintptr_t from, uintptr_t to);

int links_remove(struct aged_map *links, uintptr_t link);

/* Clears the links to objects that the trace has not reached so far. */
void links_clear(struct aged_map *links, const struct heap *heap, bool full);

/* Once the trace is over. The result is that of aged_map_sift(). */
bool links_age(struct aged_map *links, const struct heap *heap, bool full);

#endif
