/* SPDX-License-Identifier: MIT */
/*
 * gcarena: generational, compacting garbage collection with plain pointer
 * stores. Calls that can fail return NULL or -1 and set errno.
 *
 * Allocation, gca_resize(), gca_collect(), gca_poll(), gca_blocking(), fork(),
 * and creating, joining, leaving or destroying an arena are collection points.
 * With exact roots, objects move or die only while each thread of the arena is
 * at one.
 */
#ifndef GCARENA_H
#define GCARENA_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#include <gcarena/type.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Arenas */

typedef struct gca_arena gca_arena;

enum gca_roots {
	/* Stacks, registers, static data and thread-locals are roots too. */
	GCA_ROOTS_AUTO = 1,
	/* Only registered roots, handles and pins are. */
	GCA_ROOTS_EXACT
};

/*
 * Which words of fields, arrays, roots and handles are pointers. A word must
 * pass both tests, and its low 47 bits are then the address. All zero means
 * plain pointers.
 */
struct gca_encoding {
	/* Bit t: a word whose low three bits equal t can be one. 0: any can. */
	uint8_t low_tags;
	/* NaN-boxing: the least and greatest such word. Both 0: no box. */
	uint64_t box_min, box_max;
};

enum gca_collection {
	GCA_MINOR = 1, /* young objects; full where writes are not tracked */
	GCA_FULL,
	GCA_COMPACT /* full, then packs survivors and returns free pages */
};

enum gca_event_kind {
	GCA_EVENT_START = 1, /* threads are about to be stopped */
	GCA_EVENT_END /* they run again */
};

/* At the start, all but the kind is zero. */
struct gca_event {
	enum gca_event_kind kind;
	enum gca_collection collection;
	uint64_t pause_ns;
	uint64_t live_bytes;
	uint64_t finalizers_waiting;
};

/* A zero field takes its default. */
struct gca_options {
	/* The most bytes that the heap may hold. Default: all there is. */
	size_t heap_limit;
	struct gca_encoding encoding;

	/*
	 * Runs before an allocation of @bytes fails, and may use the library,
	 * longjmp or throw. A result other than zero tries the allocation again.
	 */
	int (*on_out_of_memory)(gca_arena *arena, size_t bytes, void *context);

	/*
	 * Runs on the thread that collects, which may be the library's. It may
	 * call gca_stats_read(), but must neither touch objects nor wait.
	 */
	void (*on_event)(gca_arena *arena, const struct gca_event *event,
			 void *context);

	void *context; /* for those two, and for gca_arena_context() */

	/* Where rights and I/O come from, even once it is destroyed. */
	gca_arena *parent;
	/* GCA_MAY_* bits. Default: the parent's, or all. */
	uint64_t rights;
	const struct gca_io *io; /* is copied */

	/* If set, only declarations make sites old. */
	int no_learning;
};

/*
 * @options may be NULL. ENODEV: GCARENA_BACKEND names one not to be had. EPERM:
 * the parent lacks one of the rights.
 */
gca_arena *gca_arena_create(enum gca_roots roots,
			    const struct gca_options *options);

/*
 * Frees every object, releases its resources and cuts the wrappers into it. No
 * other thread may use the arena during or after it.
 */
void gca_arena_destroy(gca_arena *arena);

/* Allocation. Objects are zeroed. On failure: NULL, and ENOMEM. */

static inline void *gca_new(gca_arena *arena, const gca_type *type);

/* @count structs of @type; or, if @type has a tail, one with @count in it. */
static inline void *gca_new_array(gca_arena *arena, const gca_type *type,
				  size_t count);

static inline void **gca_new_pointers(gca_arena *arena, size_t count);

/* Never scanned. Aligned as malloc's memory is. */
static inline void *gca_new_bytes(gca_arena *arena, size_t count);

/*
 * As realloc, for an @array from gca_new_array() with the same @type, which is
 * &gca_pointers or &gca_bytes for the two calls above. @array may be NULL. Added
 * elements are zero. On success use only the result; on failure @array is
 * unchanged. A pinned one is copied, and stays. EINVAL: it is no such array.
 * EXDEV: it belongs to another compartment than the caller's.
 */
void *gca_resize(gca_arena *arena, void *array, const gca_type *type,
		 size_t count);

/* Roots. Slots lie outside the heap. EEXIST: @slots is already registered. */

int gca_root_add(gca_arena *arena, void *slots, size_t count);

/* Only the first *@live of the @capacity slots count, as in a VM's stack. */
int gca_root_add_live(gca_arena *arena, void *slots, size_t capacity,
		      const size_t *live);

/* ENOENT: @slots is not registered. */
int gca_root_remove(gca_arena *arena, void *slots);

/*
 * Handles are root slots of the calling thread. Closing a scope drops all that
 * were made since it opened, those of inner scopes that longjmp left too.
 */
typedef struct {
	size_t depth;
} gca_scope;

gca_scope gca_scope_open(gca_arena *arena);
void gca_scope_close(gca_arena *arena, gca_scope scope);

/* Returns a slot that holds @value and follows it when it moves. */
void **gca_handle(gca_arena *arena, void *value);

/* Escaping objects. EINVAL: @pointer is not to or into an object of @arena. */

/* Keeps the object alive and in place until as many gca_unpin() calls. */
int gca_pin(gca_arena *arena, const void *pointer);
int gca_unpin(gca_arena *arena, const void *pointer);

/* A number that no other object of the arena ever has. 0 on failure. */
uint64_t gca_identity(gca_arena *arena, const void *pointer);

/* Finalizers */

enum gca_order {
	/* Is due once the object is unreachable. */
	GCA_UNORDERED = 1,
	/* Also holds back those of all that the object refers to. */
	GCA_ORDERED
};

/*
 * Gives @object a finalizer in place of any it has; none if @finalize is NULL.
 * If @data is an object, it is pinned until then. EINVAL: as for gca_pin().
 */
int gca_finalizer_set(gca_arena *arena, void *object,
		      void (*finalize)(void *object, void *data), void *data,
		      enum gca_order order);

/* Runs up to @most that are due, and counts them. Inside one, it runs none. */
size_t gca_finalizers_run(gca_arena *arena, size_t most);

/* Coroutines, under automatic roots. EINVAL: the roots are exact. */

/*
 * Makes a root of @size bytes of @stack, or of the caller's own stack if that is
 * NULL. @context, if not NULL, is where a switch saves the registers and stack
 * pointer before it leaves; only the part in use is scanned then.
 */
int gca_stack_add(gca_arena *arena, void *stack, size_t size,
		  const void *context, size_t context_size);

/* No thread may be running on it. ENOENT: @stack was not added. */
int gca_stack_remove(gca_arena *arena, void *stack);

/* Threads */

/* Precedes holding a pointer into @arena. Allocating joins; exiting leaves. */
int gca_join(gca_arena *arena);

/* Drops the thread's handles. It must hold no pointer into @arena after. */
void gca_leave(gca_arena *arena);

/* As pthread_create, result included. If @argument is an object, it is pinned. */
int gca_thread_create(gca_arena *arena, pthread_t *thread,
		      const pthread_attr_t *attributes, void *(*start)(void *),
		      void *argument);

/* Lets a waiting collection run. For long loops under exact roots. */
void gca_poll(void);

/*
 * Runs @call in a blocking region: collections neither wait for the thread nor
 * signal it. @call may touch pinned objects only, cannot allocate (EPERM),
 * and must not throw.
 */
void *gca_blocking(void *(*call)(void *), void *argument);

/* Collection */

int gca_collect(gca_arena *arena, enum gca_collection kind);

#define GCA_SEGMENT_RESOURCES 512

struct gca_stats {
	const char *backend; /* "module", "userfaultfd" or "none" */
	uint64_t minor_collections;
	uint64_t full_collections; /* compacting ones included */
	uint64_t pages_harvested; /* found written, and scanned */
	uint64_t bytes_allocated;
	uint64_t bytes_compacted; /* given a new address, remapped included */
	uint64_t bytes_remapped; /* given a new address without a copy */
	uint64_t bytes_meshed; /* of pages that came to share another's memory */
	uint64_t bytes_released; /* returned to the kernel */
	uint64_t live_bytes; /* survived the last collection */
	uint64_t heap_bytes; /* backed by memory now */
	uint64_t metadata_bytes;
	uint64_t total_pause_ns;
	uint64_t longest_pause_ns;
	uint64_t bytes_pretenured; /* made old without being traced */
	uint64_t compartments;
	uint64_t wrappers; /* in those, and not cut */
	uint64_t resources; /* entries in use in the handle table */
	uint64_t resource_bytes; /* that they stand for */
	uint64_t resource_segments; /* of GCA_SEGMENT_RESOURCES entries */
	uint64_t table_compactions, table_compactions_dropped;
};

void gca_stats_read(gca_arena *arena, struct gca_stats *stats);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#include <gcarena/inline.h>
#include <gcarena/runtime.h>

#endif /* GCARENA_H */
