// SPDX-License-Identifier: GPL-2.0
/* The gcarena calls that the workloads make, on mimalloc. */
#include "mimalloc.h"

gca_arena *gca_arena_create(enum gca_roots roots,
			    const struct gca_options *options)
{
	/* Lets it ask for transparent huge pages. */
	mi_option_enable(mi_option_large_os_pages);
	return (gca_arena *)mi_heap_get_default();
}

void *gca_resize(gca_arena *arena, void *array, const gca_type *type,
		 size_t count)
{
	return mi_realloc(array, layout_array_size(type, count));
}

int gca_thread_create(gca_arena *arena, pthread_t *thread,
		      const pthread_attr_t *attributes, void *(*start)(void *),
		      void *argument)
{
	return pthread_create(thread, attributes, start, argument);
}

void gca_stats_read(gca_arena *arena, struct gca_stats *stats)
{
	*stats = (struct gca_stats){ .backend = "mimalloc" };
}
