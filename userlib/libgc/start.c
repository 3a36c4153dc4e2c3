// SPDX-License-Identifier: MIT
/* Creating the arena, and the settings that shape it. */
#include <errno.h>

#include "libgc/collections.h"
#include "libgc/environment.h"
#include "libgc/front.h"
#include "libgc/kinds.h"
#include "libgc/log.h"
#include "libgc/threads.h"

EXPORT int GC_all_interior_pointers = 1;

struct front front = { .stop_signal = SIGPWR };
__thread unsigned int front_lock_depth;

static uint64_t displacements[MAX_OFFSETS / 64] = { 1 };
static int restart_signal;

static void apply_interior_pointers(gca_arena *arena)
{
	front.extra_bytes = !!GC_all_interior_pointers;
	arena->heap.offsets = GC_all_interior_pointers ? NULL : displacements;
}

static void start_once(void)
{
	static const struct gca_options plain;
	int saved_errno = errno;
	gca_arena *arena;

	environment_read_early();
	thread_choose_signal(front.stop_signal);
	arena = gca_arena_create(GCA_ROOTS_AUTO, &plain);
	if (!arena)
		log_fatal("cannot start: %m");
	arena_make_ambiguous(arena);
	arena->hooks = collections_hooks;
	apply_interior_pointers(arena);
	kinds_init();
	if (gca_join(arena))
		log_fatal("cannot register the first thread: %m");
	/* Release: see front_arena_if_any(). */
	__atomic_store_n(&front.arena, arena, __ATOMIC_RELEASE);
	threads_init();
	environment_read_late();
	errno = saved_errno;
}

void front_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_once);
}

/* An earlier call may have started the arena before the client set the variable. */
EXPORT void GC_init(void)
{
	apply_interior_pointers(front_lock());
	front_unlock();
}

EXPORT int GC_is_init_called(void)
{
	return !!front_arena_if_any();
}

EXPORT unsigned int GC_get_version(void)
{
	return GC_VERSION_MAJOR << 16 | GC_VERSION_MINOR << 8 |
	       GC_VERSION_MICRO;
}

EXPORT int GC_get_all_interior_pointers(void)
{
	return GC_all_interior_pointers;
}

EXPORT void GC_set_all_interior_pointers(int value)
{
	GC_all_interior_pointers = !!value;
	if (front_arena_if_any())
		GC_init();
}

/* Relaxed: a stop orders it before the marking that needs it. */
EXPORT void GC_register_displacement(size_t offset)
{
	if (offset >= MAX_OFFSETS)
		log_fatal("%s: %zu is too large", __func__, offset);
	__atomic_fetch_or(&displacements[offset / 64],
			  (uint64_t)1 << offset % 64, __ATOMIC_RELAXED);
}

SYNONYM(GC_debug_register_displacement, GC_register_displacement);

EXPORT int GC_get_suspend_signal(void)
{
	return front.stop_signal;
}

EXPORT void GC_set_suspend_signal(int number)
{
	if (!front_arena_if_any())
		front.stop_signal = number;
}

/* No signal restarts threads, but clients need one to leave out of their masks. */
EXPORT int GC_get_thr_restart_signal(void)
{
	return restart_signal ? restart_signal : front.stop_signal;
}

EXPORT void GC_set_thr_restart_signal(int number)
{
	if (!front_arena_if_any())
		restart_signal = number;
}

EXPORT void GC_alloc_lock(void)
{
	front_lock();
}

EXPORT void GC_alloc_unlock(void)
{
	front_unlock();
}

EXPORT void *GC_call_with_alloc_lock(GC_fn_type call, void *context)
{
	void *result;

	front_lock();
	result = call(context);
	front_unlock();
	return result;
}
