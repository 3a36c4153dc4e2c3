// SPDX-License-Identifier: MIT
#include "collector/mutator.h"

#include <errno.h>
#include <unistd.h>

#include "base/pool.h"
#include "collector/check.h"
#include "heap/freed.h"

static pthread_key_t exit_key;

/* Relaxed: it only stops a match with a later arena at the same address. */
static void uncache(const struct mutator *mutator)
{
	gca_arena *arena = mutator->arena;

	__atomic_compare_exchange_n(&mutator->thread->cache->arena, &arena,
				    NULL, false, __ATOMIC_RELAXED,
				    __ATOMIC_RELAXED);
}

void mutator_cache(struct mutator *mutator)
{
	this_thread.cached = mutator;
	gca_cursor_cache.cursors = mutator->allocator.table.cursors;
	gca_cursor_cache.count = mutator->allocator.table.count;
	__atomic_store_n(&gca_cursor_cache.arena, mutator->arena,
			 __ATOMIC_RELAXED);
}

/* These two need the arena to themselves. */
static void unlist(struct mutator *mutator)
{
	gca_arena *arena = mutator->arena;

	*(mutator->previous ? &mutator->previous->next : &arena->mutators) =
		mutator->next;
	if (mutator->next)
		mutator->next->previous = mutator->previous;
	arena->heap.bytes_allocated += mutator->allocator.bytes_allocated;
}

/* Leaves only the record, which its thread frees. */
static void detach(struct mutator *mutator)
{
	unlist(mutator);
	allocator_destroy(&mutator->allocator);
	handles_destroy(&mutator->handles);
}

static void forget(gca_arena *arena, struct mutator *mutator)
{
	critical_enter();
	map_remove(&this_thread.mutators,
		   map_find(&this_thread.mutators, (uintptr_t)arena));
	pool_free(mutator, sizeof(*mutator));
	critical_leave();
}

void mutators_orphan(gca_arena *arena)
{
	while (arena->mutators) {
		struct mutator *mutator = arena->mutators;

		uncache(mutator);
		detach(mutator);
		if (mutator->thread == &this_thread)
			forget(arena, mutator);
		else /* release: its thread may free it from here on */
			__atomic_store_n(&mutator->arena, NULL,
					 __ATOMIC_RELEASE);
	}
}

/* The fork may have caught their records half changed, so none is freed. */
void mutators_drop_others(gca_arena *arena)
{
	arena_for_each_mutator(arena, mutator) {
		if (mutator->thread != &this_thread)
			unlist(mutator);
	}
}

struct mutator *mutator_find(gca_arena *arena)
{
	struct map_entry *entry =
		map_find(&this_thread.mutators, (uintptr_t)arena);
	struct mutator *mutator = entry ? (struct mutator *)entry->value : NULL;

	if (!mutator || __atomic_load_n(&mutator->arena, __ATOMIC_ACQUIRE))
		return mutator;
	forget(arena, mutator);
	return NULL;
}

static void leave_parked(void *context)
{
	struct mutator *mutator = context;
	gca_arena *arena = mutator->arena;

	uncache(mutator);
	arena_take_turn(arena);
	arena_lock(arena);
	allocator_retire(&mutator->allocator, false);
	freed_hand_over(&mutator->allocator, &arena->heap);
	detach(mutator);
	arena_unlock(arena);
	arena_end_turn(arena);
}

void mutator_leave(struct mutator *mutator)
{
	gca_arena *arena = mutator->arena;

	thread_park(leave_parked, mutator);
	forget(arena, mutator);
}

/* A thread may exit while another destroys an arena that it has joined. */
static void leave_all_parked(void *unused)
{
	(void)unused;
	arenas_hold();
	map_for_each(&this_thread.mutators, entry) {
		struct mutator *mutator = (struct mutator *)entry->value;

		if (mutator->arena)
			leave_parked(mutator);
		pool_free(mutator, sizeof(*mutator));
	}
	map_destroy(&this_thread.mutators);
	arenas_release();
}

static void on_thread_exit(void *value)
{
	if (this_thread.in_blocking_region)
		thread_end_blocking(NULL);
	/* Waits a round, for the destructors of keys that the program made later. */
	if (value == &this_thread && !pthread_setspecific(exit_key, &exit_key))
		return;
	thread_park(leave_all_parked, NULL);
	this_thread.id = 0;
	thread_count(-1);
}

int mutators_init(void)
{
	return pthread_key_create(&exit_key, on_thread_exit);
}

static int register_thread(void)
{
	int error = pthread_setspecific(exit_key, &this_thread);

	if (error)
		return error;
	this_thread.id = gettid();
	this_thread.handle = pthread_self();
	this_thread.cache = &gca_cursor_cache;
	thread_count(1);
	return 0;
}

struct mutator *mutator_prepare(gca_arena *arena)
{
	struct map *mutators = &this_thread.mutators;
	struct mutator *mutator = NULL;
	int error = this_thread.id ? 0 : register_thread();

	if (!error && arena->mode == GCA_ROOTS_AUTO)
		error = thread_allow_suspension();
	critical_enter();
	if (!error && map_reserve(mutators, mutators->count + 1))
		mutator = pool_alloc(sizeof(*mutator));
	critical_leave();
	if (!mutator) {
		errno = error ? error : ENOMEM;
		return NULL;
	}
	mutator->arena = arena;
	mutator->thread = &this_thread;
	mutator->allocator.table.domain = &arena->first_compartment.domain;
	map_insert(mutators, (uintptr_t)arena, (uintptr_t)mutator);
	return mutator;
}

/* With the turn, which it ends. */
static void enlist(struct mutator *mutator)
{
	gca_arena *arena = mutator->arena;

	arena_lock(arena);
	mutator->next = arena->mutators;
	if (arena->mutators)
		arena->mutators->previous = mutator;
	arena->mutators = mutator;
	arena->joins++;
	arena_unlock(arena);
	arena_end_turn(arena);
}

static void join_parked(void *context)
{
	struct mutator *mutator = context;

	arena_take_turn(mutator->arena);
	enlist(mutator);
}

/* Parking takes system calls, which a short-lived arena would notice. */
void mutator_join(struct mutator *mutator)
{
	bool at_once;

	critical_enter();
	at_once = arena_try_turn(mutator->arena);
	if (at_once)
		enlist(mutator);
	critical_leave();
	if (!at_once)
		thread_park(join_parked, mutator);
}

struct mutator *mutator_switch(gca_arena *arena)
{
	struct mutator *mutator;

	if (!arena) {
		errno = EINVAL;
		return NULL;
	}
	if (this_thread.in_blocking_region) {
		check_misuse("uses an arena inside a blocking region");
		errno = EPERM;
		return NULL;
	}
	mutator = mutator_find(arena);
	if (!mutator) {
		mutator = mutator_prepare(arena);
		if (!mutator)
			return NULL;
		mutator_join(mutator);
	}
	mutator_cache(mutator);
	return mutator;
}
