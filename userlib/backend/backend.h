/* SPDX-License-Identifier: MIT */
/* Where pages come from, and how writes to them are noticed. */
#ifndef BACKEND_BACKEND_H
#define BACKEND_BACKEND_H

#include <linux/gcarena.h>

#include "base/base.h"

/* The most entries that one call takes. Batches live on the stack. */
#define BACKEND_BATCH 64

/*
 * Ranges are whole pages within one mapping. Calls that return int give 0 or an
 * errno. None calls malloc, so all may run while threads are stopped. An
 * operation that is NULL is not needed, or not to be had.
 */
struct backend {
	const char *name;

	/* About what the first write to a clean page costs, if it faults. */
	uint64_t fault_ns;

	/* Below this size, copying is cheaper than move(). */
	size_t least_move;

	/* Takes over reserved addresses. The page after them is reserved too. */
	int (*map)(uintptr_t start, size_t bytes);

	/* False after a fork, or once the program has closed a descriptor. */
	bool (*connected)(void);
	int (*connect)(void);

	/* Tracks a mapping: after map(), and again after each connect(). */
	int (*watch)(uintptr_t start, size_t bytes);

	/* Backs pages. With @lazily, that may wait until they are touched. */
	int (*commit)(uintptr_t start, size_t bytes, bool lazily);

	/* On success the pages read as zero. */
	int (*release)(const struct gcarena_range *ranges, size_t count);

	/* Overwrites each bitmap with the pages written since their clean(). */
	int (*written)(const struct gcarena_harvest *ranges, size_t count);

	/* A failure only leaves pages written. */
	void (*clean)(const struct gcarena_range *ranges, size_t count);

	/* Spares pages the fault that clean() has prepared for them. */
	void (*unwatch)(const struct gcarena_range *ranges, size_t count);

	/* Remaps pages, leaving zeros. Returns how many leading bytes it did. */
	size_t (*move)(uintptr_t to, uintptr_t from, size_t bytes);

	/* Returns how many leading entries it did. The next one has failed. */
	size_t (*mesh)(const struct gcarena_compact *meshes, size_t count);
};

extern const struct backend module_backend, userfaultfd_backend, none_backend;

/* The one in use, once backend_choose() has succeeded. */
extern const struct backend *backend;

static inline bool backend_is_connected(void)
{
	return !backend->connected || backend->connected();
}

/* Returns 0, or an errno after a message. @name may be NULL for the best. */
int backend_choose(const char *name);

/* Maps and watches @bytes at a multiple of @alignment. Returns 0 or an errno. */
int backend_map(size_t bytes, size_t alignment, uintptr_t *start);
void backend_unmap(uintptr_t start, size_t bytes);

#endif
