// SPDX-License-Identifier: MIT
#include "collector/links.h"

#include <errno.h>

int links_add(struct aged_map *links, uintptr_t link, uintptr_t object)
{
	struct map_entry *entry = aged_map_renew(links, link);
	int result;

	if (!entry)
		return ENOMEM;
	result = entry->value ? EEXIST : 0;
	entry->value = object;
	return result;
}

int links_move(struct aged_map *links, uintptr_t from, uintptr_t to)
{
	const struct map_entry *entry = aged_map_find(links, from);
	int error;

	if (!entry)
		return ENOENT;
	if (from == to)
		return 0;
	if (aged_map_find(links, to))
		return EEXIST;
	error = links_add(links, to, entry->value);
	return error ? error : links_remove(links, from);
}

int links_remove(struct aged_map *links, uintptr_t link)
{
	struct map_entry *entry = aged_map_find(links, link);

	if (!entry)
		return ENOENT;
	aged_map_remove(links, entry);
	return 0;
}

/* What lies outside the heap never dies. */
static enum fate fate_at(const struct heap *heap, uintptr_t address)
{
	return heap_of(address) == heap ? trace_fate(heap, &address) : FATE_OLD;
}

static void clear_if_dead(void *heap, struct map_entry *entry)
{
	struct object holder;

	if (fate_at(heap, entry->value) != FATE_DROPPED)
		return;
	entry->value = 0;
	/* A slot that was freed by hand may be another's by now, if it is meshed. */
	if (heap_of(entry->key) != heap ||
	    object_find(heap, entry->key, &holder))
		*(word_t *)entry->key = 0;
}

void links_clear(struct aged_map *links, const struct heap *heap, bool full)
{
	aged_map_visit(links, full, clear_if_dead, (void *)heap);
}

static enum fate judge(void *heap, struct map_entry *entry)
{
	if (!entry->value)
		return FATE_DROPPED;
	return (enum fate)min_size(fate_at(heap, entry->key),
				   fate_at(heap, entry->value));
}

bool links_age(struct aged_map *links, const struct heap *heap, bool full)
{
	return aged_map_sift(links, full, judge, (void *)heap);
}
