// SPDX-License-Identifier: GPL-2.0
/* The gcarena calls that the benchmarks make, on the Boehm collector. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>

#include "boehm.h"

/* Spares small programs frequent collections. More costs memory, and gains little. */
#define INITIAL_HEAP_BYTES (16 << 20)

/* The least there is: the heap grows rather than be collected often. */
#define FREE_SPACE_DIVISOR 1

struct gca_arena {
	struct gca_stats stats;
	uint64_t pause_start_ns;
};

struct thread_start {
	void *(*call)(void *argument);
	void *argument;
};

__thread void *boehm_free_lists[GC_TINY_FREELISTS];
static struct gca_arena heap = {
	.stats.backend = BOEHM_INLINE ? "boehm-inline" : "boehm",
};

/* libgc calls this under its allocation lock. Lazy sweeping is not counted. */
static void time_pauses(GC_EventType event)
{
	struct timespec now;
	uint64_t now_ns, pause_ns;

	clock_gettime(CLOCK_MONOTONIC, &now);
	now_ns = now.tv_sec * 1000000000ULL + now.tv_nsec;
	if (event == GC_EVENT_START)
		heap.pause_start_ns = now_ns;
	if (event != GC_EVENT_END)
		return;
	pause_ns = now_ns - heap.pause_start_ns;
	heap.stats.full_collections++;
	heap.stats.total_pause_ns += pause_ns;
	if (pause_ns > heap.stats.longest_pause_ns)
		heap.stats.longest_pause_ns = pause_ns;
}

gca_arena *gca_arena_create(enum gca_roots roots,
			    const struct gca_options *options)
{
	/* Off, no object grows by the byte that keeps its end pointer inside. */
	GC_set_all_interior_pointers(0);
	GC_set_free_space_divisor(FREE_SPACE_DIVISOR);
	/* Never unmap free blocks. There is no call for this. */
	setenv("GC_UNMAP_THRESHOLD", "0", 0);
	GC_INIT();
	GC_set_warn_proc(GC_ignore_warn_proc);
	GC_start_mark_threads();
	GC_expand_hp(INITIAL_HEAP_BYTES);
	GC_set_on_collection_event(time_pauses);
	GC_add_roots(boehm_free_lists, boehm_free_lists + GC_TINY_FREELISTS);

	for (int tag = 0; options && tag < CHAR_BIT; tag++)
		if (options->encoding.low_tags & 1 << tag)
			GC_register_displacement(tag);
	return &heap;
}

void *gca_resize(gca_arena *arena, void *array, const gca_type *type,
		 size_t count)
{
	if (!array)
		return gca_new_array(arena, type, count);
	return GC_realloc(array, layout_array_size(type, count));
}

static void *run_thread(void *argument)
{
	const struct thread_start *start = argument;
	void *result;

	GC_add_roots(boehm_free_lists, boehm_free_lists + GC_TINY_FREELISTS);
	result = start->call(start->argument);
	GC_remove_roots(boehm_free_lists, boehm_free_lists + GC_TINY_FREELISTS);
	return result;
}

int gca_thread_create(gca_arena *arena, pthread_t *thread,
		      const pthread_attr_t *attributes, void *(*start)(void *),
		      void *argument)
{
	struct thread_start *record = GC_NEW(struct thread_start);

	if (!record)
		return ENOMEM;
	*record = (struct thread_start){ start, argument };
	return GC_pthread_create(thread, attributes, run_thread, record);
}

/* No program here unpins. */
int gca_pin(gca_arena *arena, const void *pointer)
{
	const void **root = GC_MALLOC_UNCOLLECTABLE(sizeof(*root));

	if (!root)
		return -1;
	*root = pointer;
	return 0;
}

int gca_collect(gca_arena *arena, enum gca_collection kind)
{
	GC_gcollect();
	return 0;
}

void gca_stats_read(gca_arena *arena, struct gca_stats *stats)
{
	*stats = heap.stats;
	stats->bytes_allocated = GC_get_total_bytes();
}
