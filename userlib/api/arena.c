// SPDX-License-Identifier: MIT
/* Creating, collecting and inspecting arenas. */
#include "api/result.h"
#include "collector/collect.h"
#include "collector/mutator.h"

static bool read_encoding(const struct gca_encoding *given,
			  struct encoding *encoding)
{
	bool boxed = given->box_min || given->box_max;
	uintptr_t least = boxed ? given->box_min : PAGE_BYTES;
	uintptr_t greatest = boxed ? given->box_max : ADDRESS_MASK;

	encoding->least = least;
	encoding->span = greatest - least;
	encoding->low_tags = given->low_tags ? given->low_tags : ANY_LOW_TAG;
	encoding->plain = !boxed && encoding->low_tags == ANY_LOW_TAG;
	return least <= greatest;
}

static void send_event(gca_arena *arena, enum phase phase,
		       const struct cycle *cycle)
{
	struct gca_event event = { .kind = GCA_EVENT_START };

	if (phase == PHASE_END)
		event = (struct gca_event){
			.kind = GCA_EVENT_END,
			.collection = cycle->release_all ? GCA_COMPACT :
				      cycle->full	 ? GCA_FULL :
							   GCA_MINOR,
			.pause_ns = cycle->pause,
			.live_bytes = arena->stats.live_bytes,
			.finalizers_waiting =
				finalizers_waiting(&arena->finalizers),
		};
	if (phase == PHASE_START || phase == PHASE_END)
		arena->options.on_event(arena, &event, arena->options.context);
}

gca_arena *gca_arena_create(enum gca_roots roots,
			    const struct gca_options *options)
{
	static const struct gca_options defaults;
	struct encoding encoding;
	gca_arena *arena;

	if (!options)
		options = &defaults;
	if ((roots != GCA_ROOTS_AUTO && roots != GCA_ROOTS_EXACT) ||
	    !read_encoding(&options->encoding, &encoding)) {
		errno = EINVAL;
		return NULL;
	}
	arena = arena_create(roots, &encoding, options->heap_limit);
	if (arena) {
		arena->options = *options;
		arena->hooks.notify = options->on_event ? send_event : NULL;
	}
	return arena;
}

void gca_arena_destroy(gca_arena *arena)
{
	if (arena)
		arena_destroy(arena);
}

int gca_collect(gca_arena *arena, enum gca_collection kind)
{
	if (!arena || kind < GCA_MINOR || kind > GCA_COMPACT)
		return result_of(EINVAL);
	collect_now(arena, kind);
	return 0;
}

/* Of a huge object's chunks, only the headers and one block are ever touched. */
static size_t metadata_bytes(const struct heap *heap)
{
	size_t bytes = heap->spaces.count * sizeof(struct space);

	heap_for_each_chunk(heap, chunk)
		bytes += chunk->huge ? PAGE_BYTES :
				       offsetof(struct chunk, reached);
	return bytes;
}

void gca_stats_read(gca_arena *arena, struct gca_stats *stats)
{
	const struct heap *heap = &arena->heap;
	struct gca_stats now;

	arena_lock(arena);
	now = arena->stats;
	now.bytes_allocated = heap->bytes_allocated;
	arena_for_each_mutator(arena, mutator)
		now.bytes_allocated += __atomic_load_n(
			&mutator->allocator.bytes_allocated, __ATOMIC_RELAXED);
	now.bytes_remapped = heap->bytes_remapped;
	now.bytes_meshed = heap->bytes_meshed;
	now.bytes_released = heap->bytes_released;
	now.heap_bytes = heap->resident_pages * PAGE_BYTES;
	now.metadata_bytes = metadata_bytes(heap);
	arena_unlock(arena);
	*stats = now;
}
