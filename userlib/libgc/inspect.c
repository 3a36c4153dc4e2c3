// SPDX-License-Identifier: MIT
#include "libgc/inspect.h"

#include "libgc/kinds.h"
#include "libgc/log.h"

void inspect_objects(object_visitor *visit, void *context)
{
	heap_for_each_chunk(&front.arena->heap, chunk) {
		chunk_for_each_block(chunk, block) {
			struct object object = { block, 0, block_start(block) };

			for (; object.slot < block->slot_count; object.slot++) {
				if (bitmap_test(block_allocated(block),
						object.slot))
					visit(context, &object);
				object.start += block->slot_size;
			}
		}
	}
}

EXPORT int GC_is_marked(const void *pointer)
{
	struct object object;

	return front_find(pointer, &object) && inspect_is_marked(&object);
}

struct enumeration {
	GC_reachable_object_proc visit;
	void *context;
};

static void enumerate(void *context, const struct object *object)
{
	const struct enumeration *enumeration = context;

	if (inspect_is_marked(object))
		enumeration->visit((void *)object->start,
				   block_object_size(object->block),
				   enumeration->context);
}

EXPORT void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc visit,
						 void *context)
{
	struct enumeration enumeration = { visit, context };

	front_lock();
	inspect_objects(enumerate, &enumeration);
	front_unlock();
}

EXPORT void GC_dump_named(const char *name)
{
	const gca_arena *arena = front_lock();

	log_line(
		"dump%s%s at collection %lu: backend %s; %zu KiB heap, %zu KiB free, %zu KiB old; %lu minor and %lu full collections",
		name ? " " : "", name ? name : "", GC_gc_no,
		arena->stats.backend, GC_get_heap_size() / KIB,
		GC_get_free_bytes() / KIB, heap_old_bytes(&arena->heap) / KIB,
		arena->stats.minor_collections, arena->stats.full_collections);
	front_unlock();
}

EXPORT void GC_dump(void)
{
	GC_dump_named(NULL);
}

EXPORT void GC_dump_regions(void)
{
	const gca_arena *arena = front_lock();

	heap_for_each_chunk(&arena->heap, chunk) {
		chunk_for_each_block(chunk, block) {
			struct object first = { .block = block };

			log_line(
				"block %#lx: kind %d, %u slots of %zu bytes, %u old",
				block_start(block), kind_of(&first)->number,
				block->slot_count, block_object_size(block),
				block->old_count);
		}
	}
	front_unlock();
}

static void print_finalizer(void *unused, struct map_entry *entry)
{
	(void)unused;
	log_line("finalizer of %#lx", entry->key);
}

static void print_link(void *length, struct map_entry *entry)
{
	log_line("%s link at %#lx to %#lx", (const char *)length, entry->key,
		 entry->value);
}

EXPORT void GC_dump_finalization(void)
{
	const gca_arena *arena = front_lock();

	aged_map_visit(&arena->links[LINK_SHORT], true, print_link, "short");
	aged_map_visit(&arena->links[LINK_LONG], true, print_link, "long");
	aged_map_visit(&arena->finalizers.registered, true, print_finalizer,
		       NULL);
	front_unlock();
}
