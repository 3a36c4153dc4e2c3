// SPDX-License-Identifier: MIT
#include "libgc/statistics.h"

#include "libgc/kinds.h"
#include "libgc/log.h"
#include "libgc/malloc.h"

/*
 * Clients sweep whole weak tables when GC_gc_no changes. So minor collections
 * advance it only at about the pace of libgc's own: after this many bytes, and
 * this part of the live ones.
 */
#define LEAST_BYTES_PER_NUMBER (4 * MIB)
#define LIVE_THIRDS_PER_NUMBER 2

/* libgc's first collection is part of starting. */
EXPORT GC_word GC_gc_no = 1;

__thread size_t statistics_unreported_bytes;

static size_t freed_bytes; /* relaxed: only a figure */

/* Under the lock. "Last" is the last collection that advanced the number. */
static struct {
	size_t allocated, allocated_by_last, young_since_last;
	size_t reclaimed, reclaimed_before_last, reclaimed_by_last;
	size_t peak_heap;
	uint64_t full_time;
	bool timing;
} totals;

/* Relaxed: a client that needs more holds the lock. */
EXPORT GC_word GC_get_gc_no(void)
{
	return __atomic_load_n(&GC_gc_no, __ATOMIC_RELAXED);
}

void statistics_report_freed(void)
{
	__atomic_add_fetch(&freed_bytes, statistics_unreported_bytes,
			   __ATOMIC_RELAXED);
	statistics_unreported_bytes = 0;
}

/* Threads count their runs of slots ahead, and take back what is left over. */
void statistics_update(void)
{
	const gca_arena *arena = front.arena;
	size_t allocated = arena->heap.bytes_allocated;

	arena_for_each_mutator(arena, mutator)
		allocated += __atomic_load_n(
			&mutator->allocator.bytes_allocated, __ATOMIC_RELAXED);
	totals.allocated = max_size(totals.allocated, allocated);
	totals.peak_heap = max_size(totals.peak_heap, GC_get_heap_size());
	statistics_report_freed();
}

void statistics_record(const struct cycle *cycle)
{
	size_t live = heap_old_bytes(&front.arena->heap);

	statistics_update();
	totals.reclaimed += excess(cycle->old_bytes + cycle->young_bytes, live);
	totals.young_since_last += cycle->young_bytes;
	if (cycle->full && totals.timing)
		totals.full_time += cycle->pause;
	if (!cycle->full && !cycle->asked_by_program &&
	    totals.young_since_last <
		    max_size(LEAST_BYTES_PER_NUMBER,
			     live / 3 * LIVE_THIRDS_PER_NUMBER))
		return;
	totals.young_since_last = 0;
	totals.allocated_by_last = totals.allocated;
	totals.reclaimed_before_last = totals.reclaimed_by_last;
	totals.reclaimed_by_last = totals.reclaimed;
	__atomic_store_n(&freed_bytes, 0, __ATOMIC_RELAXED);
	__atomic_store_n(&GC_gc_no, GC_gc_no + 1, __ATOMIC_RELAXED);
}

void statistics_print(const struct cycle *cycle)
{
	const struct heap *heap = &front.arena->heap;

	if (log_options.statistics)
		log_line(
			"%s collection: paused %lu us; %zu KiB young, %zu KiB live, %zu KiB heap; %zu dirty pages",
			cycle->full ? "full" : "minor",
			cycle->pause / MICROSECOND, cycle->young_bytes / KIB,
			heap_old_bytes(heap) / KIB,
			heap->resident_pages * PAGE_BYTES / KIB,
			cycle->dirty_pages);
	if (log_options.dumps)
		GC_dump();
}

static struct GC_prof_stats_s read_figures(void)
{
	struct GC_prof_stats_s figures = { 0 };
	size_t unmapped;

	if (!front_arena_if_any())
		return figures;
	front_lock();
	statistics_update();
	unmapped = excess(totals.peak_heap, GC_get_heap_size());
	figures = (struct GC_prof_stats_s){
		.heapsize_full = totals.peak_heap,
		.free_bytes_full = GC_get_free_bytes() + unmapped,
		.unmapped_bytes = unmapped,
		.bytes_allocd_since_gc =
			totals.allocated - totals.allocated_by_last,
		.allocd_bytes_before_gc = totals.allocated_by_last,
		.non_gc_bytes =
			__atomic_load_n(&GC_non_gc_bytes, __ATOMIC_RELAXED),
		.gc_no = GC_gc_no,
		.markers_m1 = (GC_word)GC_parallel,
		.bytes_reclaimed_since_gc =
			totals.reclaimed - totals.reclaimed_before_last,
		.reclaimed_bytes_before_gc = totals.reclaimed_before_last,
		.expl_freed_bytes_since_gc =
			__atomic_load_n(&freed_bytes, __ATOMIC_RELAXED),
		.obtained_from_os_bytes = totals.peak_heap,
	};
	front_unlock();
	return figures;
}

/* Fields that only a newer header has read as -1. */
EXPORT size_t GC_get_prof_stats(struct GC_prof_stats_s *result, size_t size)
{
	struct GC_prof_stats_s figures = read_figures();
	size_t known = min_size(size, sizeof(figures));

	if (size)
		memset(mempcpy(result, &figures, known), UINT8_MAX,
		       size - known);
	return known;
}

SYNONYM(GC_get_prof_stats_unsafe, GC_get_prof_stats);

static void store_if_wanted(GC_word *result, GC_word value)
{
	if (result)
		*result = value;
}

EXPORT void GC_get_heap_usage_safe(GC_word *heap, GC_word *free,
				   GC_word *unmapped, GC_word *since_last,
				   GC_word *total)
{
	struct GC_prof_stats_s now = read_figures();

	store_if_wanted(heap, now.heapsize_full - now.unmapped_bytes);
	store_if_wanted(free, now.free_bytes_full - now.unmapped_bytes);
	store_if_wanted(unmapped, now.unmapped_bytes);
	store_if_wanted(since_last, now.bytes_allocd_since_gc);
	store_if_wanted(total,
			now.allocd_bytes_before_gc + now.bytes_allocd_since_gc);
}

EXPORT size_t GC_get_total_bytes(void)
{
	GC_word total;

	GC_get_heap_usage_safe(NULL, NULL, NULL, NULL, &total);
	return total;
}

EXPORT size_t GC_get_bytes_since_gc(void)
{
	return read_figures().bytes_allocd_since_gc;
}

EXPORT size_t GC_get_unmapped_bytes(void)
{
	return read_figures().unmapped_bytes;
}

EXPORT size_t GC_get_expl_freed_bytes_since_gc(void)
{
	return read_figures().expl_freed_bytes_since_gc;
}

EXPORT size_t GC_get_obtained_from_os_bytes(void)
{
	return read_figures().obtained_from_os_bytes;
}

EXPORT size_t GC_get_size_map_at(int bytes)
{
	const struct kind *kind = kind_numbered(KIND_NORMAL);
	size_t size;

	critical_enter();
	size = layout_of_key(kind->cache.array_key +
			     layout_size_class(malloc_padded((size_t)bytes)))
		       .slot_size;
	critical_leave();
	return size ? size : SIZE_MAX;
}

EXPORT void GC_start_performance_measurement(void)
{
	totals.timing = true;
}

EXPORT unsigned long GC_get_full_gc_total_time(void)
{
	return totals.full_time / MILLISECOND;
}
