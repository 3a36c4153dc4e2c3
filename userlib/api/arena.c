// SPDX-License-Identifier: MIT
/* Creating, collecting and inspecting arenas. */
#include "api/result.h"
#include "base/report.h"
#include "collector/collect.h"
#include "collector/mutator.h"
#include "collector/reaper.h"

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

static struct authority *make_authority(const struct gca_options *options)
{
	struct authority *parent =
		options->parent ? options->parent->authority : NULL;
	uint64_t rights = options->rights ? options->rights & ALL_RIGHTS :
					    ALL_RIGHTS;
	struct authority *authority;

	if (options->rights && rights & ~authority_rights(parent))
		return fail(EPERM);
	critical_enter();
	authority = authority_create(parent, rights, options->io);
	critical_leave();
	return authority ? authority : fail(ENOMEM);
}

gca_arena *gca_arena_create(enum gca_roots roots,
			    const struct gca_options *options)
{
	static const struct gca_options defaults;
	struct authority *authority;
	struct encoding encoding;
	gca_arena *arena;

	if (!options)
		options = &defaults;
	if ((roots != GCA_ROOTS_AUTO && roots != GCA_ROOTS_EXACT) ||
	    !read_encoding(&options->encoding, &encoding)) {
		errno = EINVAL;
		return NULL;
	}
	authority = make_authority(options);
	if (!authority)
		return NULL;
	arena = arena_create(roots, &encoding, options->heap_limit);
	if (!arena) {
		critical_enter();
		authority_drop(authority);
		critical_leave();
		return NULL;
	}
	arena->authority = authority;
	arena->options = *options;
	arena->hooks.notify = options->on_event ? send_event : NULL;
	arena->heap.tenure.learns = !options->no_learning;
	return arena;
}

void gca_arena_destroy(gca_arena *arena)
{
	if (!arena)
		return;
	if (arena->reaping.queue)
		fatal("%s() of an arena that was released", __func__);
	arena_destroy(arena);
	reaper_run(NULL, false);
}

void gca_arena_release(gca_arena *arena)
{
	if (!arena)
		return;
	gca_leave(arena);
	reaper_release(arena);
}

gca_arena *gca_arena_of(const void *pointer)
{
	return arena_of((uintptr_t)pointer);
}

void *gca_arena_context(const gca_arena *arena)
{
	return arena ? arena->options.context : fail(EINVAL);
}

int gca_collect_together(gca_arena *const *arenas, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!arenas || !arenas[i])
			return result_of(EINVAL);
	}
	return result_of(reaper_collect_together(arenas, count));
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
	size_t bytes = heap->space_count * sizeof(struct space);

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
	now.bytes_pretenured = heap->tenure.bytes;
	now.wrappers = arena->wrappers.young.count + arena->wrappers.old.count;
	now.resources = arena->resources.used;
	now.resource_bytes = arena->resources.bytes;
	now.resource_segments = arena->resources.segments;
	now.table_compactions = arena->resources.compactions;
	now.table_compactions_dropped = arena->resources.compactions_dropped;
	arena_unlock(arena);
	*stats = now;
}
