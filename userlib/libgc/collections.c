// SPDX-License-Identifier: MIT
#include "libgc/collections.h"

#include "backend/backend.h"
#include "collector/collect.h"
#include "libgc/debug.h"
#include "libgc/finalization.h"
#include "libgc/log.h"
#include "libgc/segments.h"
#include "libgc/sizing.h"
#include "libgc/statistics.h"
#include "libgc/weak.h"

/* What GC_clear_stack() wipes: about as deep as a few calls go. */
#define CLEARED_STACK_BYTES (2 * KIB)

EXPORT int GC_dont_gc;

static int never_stop(void)
{
	return false;
}

static GC_stop_func default_stop = never_stop;
static GC_start_callback_proc on_start;
static GC_on_collection_event_proc on_event;
static GC_on_thread_event_proc on_thread_event;
static int only_on_request, always_unmap;

/* The collection that this thread has asked for. */
static __thread struct {
	GC_stop_func stop; /* NULL: the default */
	bool ran;
} request;

LOCKED_ACCESSORS(GC_stop_func, stop_func, default_stop)
LOCKED_ACCESSORS(GC_start_callback_proc, start_callback, on_start)
LOCKED_ACCESSORS(GC_on_collection_event_proc, on_collection_event, on_event)
LOCKED_ACCESSORS(GC_on_thread_event_proc, on_thread_event, on_thread_event)
ACCESSORS(int, disable_automatic_collection, only_on_request)
ACCESSORS(int, force_unmap_on_gcollect, always_unmap)

/*
 * Sequentially consistent, as the taking of the turn is: either a collection
 * sees the count, or GC_disable() sees the collection.
 */
EXPORT int GC_is_disabled(void)
{
	return !!__atomic_load_n(&GC_dont_gc, __ATOMIC_SEQ_CST);
}

EXPORT void GC_disable(void)
{
	gca_arena *arena = front_arena_if_any();

	__atomic_add_fetch(&GC_dont_gc, 1, __ATOMIC_SEQ_CST);
	if (arena && !front_lock_depth)
		arena_await_collection(arena);
}

/* Release: what was done meanwhile is done before any collection. */
EXPORT void GC_enable(void)
{
	__atomic_sub_fetch(&GC_dont_gc, 1, __ATOMIC_RELEASE);
}

/* A collection cannot be abandoned, so a stop function is asked once, before. */
static bool permits(bool asked_by_program)
{
	bool stopped;

	if (GC_is_disabled() ||
	    (!asked_by_program && GC_get_disable_automatic_collection()))
		return false;
	front_lock();
	stopped = request.stop ? request.stop() : default_stop();
	front_unlock();
	return !stopped;
}

static void announce(GC_EventType event)
{
	if (on_event)
		on_event(event);
}

static void announce_threads(const gca_arena *arena, GC_EventType event)
{
	arena_for_each_mutator(arena, mutator) {
		if (on_thread_event && mutator->thread != &this_thread)
			on_thread_event(event, (void *)mutator->thread->handle);
	}
}

static void before_stop(void)
{
	front_lock();
	announce(GC_EVENT_START);
	if (on_start)
		on_start();
	weak_update_toggles();
	statistics_update();
	announce(GC_EVENT_PRE_STOP_WORLD);
	front_unlock();
}

/* The events of the sweep come late, since clients expect threads to run then. */
static void after_stop(const gca_arena *arena, const struct cycle *cycle)
{
	front_lock();
	announce_threads(arena, GC_EVENT_THREAD_UNSUSPENDED);
	announce(GC_EVENT_POST_START_WORLD);
	announce(GC_EVENT_RECLAIM_START);
	announce(GC_EVENT_RECLAIM_END);
	announce(GC_EVENT_END);
	statistics_print(cycle);
	front_unlock();
	finalization_warn_of_cycles();
	request.ran = true;
}

static void notify(gca_arena *arena, enum phase phase,
		   const struct cycle *cycle)
{
	switch (phase) {
	case PHASE_START:
		before_stop();
		break;
	case PHASE_STOPPED:
		front_lock_depth++;
		announce_threads(arena, GC_EVENT_THREAD_SUSPENDED);
		announce(GC_EVENT_POST_STOP_WORLD);
		announce(GC_EVENT_MARK_START);
		break;
	case PHASE_MARKED:
		announce(GC_EVENT_MARK_END);
		debug_inspect_heap(cycle);
		break;
	case PHASE_SWEPT:
		statistics_record(cycle);
		sizing_notice_change();
		announce(GC_EVENT_PRE_START_WORLD);
		front_lock_depth--;
		break;
	case PHASE_END:
		after_stop(arena, cycle);
	}
}

const struct hooks collections_hooks = {
	.permits = permits,
	.notify = notify,
	.pin_roots = segments_pin,
	.on_unreachable = finalization_on_unreachable,
};

static bool collect(enum gca_collection kind, GC_stop_func stop)
{
	gca_arena *arena = front_arena();
	bool ran;

	request.stop = stop;
	request.ran = false;
	collect_now(arena, kind);
	request.stop = NULL;
	ran = request.ran;
	finalization_attend();
	return ran;
}

static enum gca_collection explicit_kind(void)
{
	front_arena();
	return GC_get_force_unmap_on_gcollect() ? GCA_COMPACT : GCA_FULL;
}

EXPORT int GC_try_to_collect(GC_stop_func stop)
{
	return collect(explicit_kind(), stop);
}

EXPORT void GC_gcollect(void)
{
	collect(explicit_kind(), NULL);
}

EXPORT void GC_gcollect_and_unmap(void)
{
	collect(GCA_COMPACT, never_stop);
}

EXPORT int GC_is_incremental_mode(void)
{
	return front_arena_if_any() && backend->written;
}

/* Collections are generational wherever they can be. */
EXPORT void GC_enable_incremental(void)
{
	front_arena();
}

EXPORT void GC_start_incremental_collection(void)
{
	if (GC_is_incremental_mode())
		collect(GCA_MINOR, NULL);
}

/* An idle program does now what would soon interrupt it. No work is left over. */
EXPORT int GC_collect_a_little(void)
{
	const gca_arena *arena = front_lock();
	bool is_near = arena->heap.young_bytes > arena->heap.young_budget / 2;
	bool full = arena->policy.full_is_due;

	front_unlock();
	if (is_near && !GC_get_disable_automatic_collection())
		collect(full ? GCA_FULL : GCA_MINOR, NULL);
	return false;
}

EXPORT void *GC_clear_stack(void *result)
{
	char frames[CLEARED_STACK_BYTES];

	explicit_bzero(frames, sizeof(frames));
	return result;
}
