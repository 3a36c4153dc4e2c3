// SPDX-License-Identifier: MIT
/* The life of arenas, and of the library: start-up and fork. */
#include "collector/arena.h"

#include <errno.h>

#include "backend/backend.h"
#include "base/cpu.h"
#include "base/limit.h"
#include "base/pool.h"
#include "base/settings.h"
#include "collector/helpers.h"
#include "collector/janitor.h"
#include "collector/mutator.h"
#include "collector/roots.h"
#include "collector/stacks.h"
#include "collector/trace.h"
#include "collector/wrappers.h"
#include "heap/region.h"

#define TURN_TAKEN WATCH_ONE

static pthread_mutex_t arenas_lock = PTHREAD_MUTEX_INITIALIZER;
static gca_arena *arenas;

/* Keeps a collection from holding the loader's lock across another's fork. */
static pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_INITIALIZER;

static int start_error;

gca_arena *arenas_hold(void)
{
	pthread_mutex_lock(&arenas_lock);
	return arenas;
}

void arenas_release(void)
{
	pthread_mutex_unlock(&arenas_lock);
}

bool arena_try_turn(gca_arena *arena)
{
	return watch_replace(&arena->turn, 0, TURN_TAKEN);
}

void arena_await_turn(gca_arena *arena)
{
	watch_wait(&arena->turn, TURN_TAKEN, thread_spin_time(), 0);
}

void arena_take_turn(gca_arena *arena)
{
	while (!arena_try_turn(arena))
		arena_await_turn(arena);
}

void arenas_hold_loader(void (*call)(void *), void *context)
{
	pthread_rwlock_rdlock(&fork_gate);
	image_hold(call, context);
	pthread_rwlock_unlock(&fork_gate);
}

void arena_end_turn(gca_arena *arena)
{
	watch_clear(&arena->turn, TURN_TAKEN);
}

static void pass_turn(void *arena)
{
	arena_take_turn(arena);
	arena_end_turn(arena);
}

void arena_await_collection(gca_arena *arena)
{
	if (watch_read(&arena->turn))
		thread_park(pass_turn, arena);
}

static pthread_mutex_t *const inner_locks[] = { &export_lock, &layout_lock,
						&region_lock, &pool_lock };

/* With every turn taken, no thread is stopped, nor will be until the fork. */
static void lock_everything(void *unused)
{
	(void)unused;
	arenas_hold();
	pthread_rwlock_wrlock(&fork_gate);
	for (gca_arena *arena = arenas; arena; arena = arena->next)
		arena_take_turn(arena);
	for (gca_arena *arena = arenas; arena; arena = arena->next)
		pthread_mutex_lock(&arena->heap.lock);
	for (size_t i = 0; i < ARRAY_SIZE(inner_locks); i++)
		pthread_mutex_lock(inner_locks[i]);
}

static void before_fork(void)
{
	thread_park(lock_everything, NULL);
}

static void unlock_everything(bool in_child)
{
	for (size_t i = 0; i < ARRAY_SIZE(inner_locks); i++)
		pthread_mutex_unlock(inner_locks[i]);
	for (gca_arena *arena = arenas; arena; arena = arena->next) {
		if (in_child)
			mutators_drop_others(arena);
		pthread_mutex_unlock(&arena->heap.lock);
	}
	for (gca_arena *arena = arenas; arena; arena = arena->next)
		arena_end_turn(arena);
	/* The lock knows its writer by an ID that the child does not have. */
	if (in_child)
		pthread_rwlock_init(&fork_gate, NULL);
	else
		pthread_rwlock_unlock(&fork_gate);
	arenas_release();
}

static void after_fork_in_parent(void)
{
	unlock_everything(false);
}

static void after_fork_in_child(void)
{
	thread_after_fork();
	janitor_after_fork();
	helpers_init();
	unlock_everything(true);
}

/*
 * Handlers prepare in the reverse of this order. Ours must come after those of
 * the program, whose locks may be held by threads that allocate.
 */
__attribute__((constructor(101))) static void watch_forks(void)
{
	start_error = pthread_atfork(before_fork, after_fork_in_parent,
				     after_fork_in_child);
}

static int start_library(void)
{
	int error = start_error ? start_error : settings_read();

	cpu_init();
	image_init();
	thread_init();
	helpers_init();
	limit_init();
	if (!error)
		error = backend_choose(settings.backend);
	if (!error)
		error = layout_init();
	if (!error)
		error = trace_init();
	if (!error)
		error = mutators_init();
	return error;
}

static void start_once(void)
{
	int saved_errno = errno;

	start_error = start_library();
	errno = saved_errno;
}

struct held_call {
	void (*call)(gca_arena *arena);
	gca_arena *arena;
};

static void call_parked(void *context)
{
	const struct held_call *held = context;

	arenas_hold();
	held->call(held->arena);
	arenas_release();
}

/* Parking takes system calls, so it is left out where there is no wait. */
static void with_arenas_held(void (*call)(gca_arena *), gca_arena *arena)
{
	bool at_once;

	critical_enter();
	at_once = !pthread_mutex_trylock(&arenas_lock);
	if (at_once) {
		call(arena);
		arenas_release();
	}
	critical_leave();
	if (!at_once)
		thread_park(call_parked, &(struct held_call){ call, arena });
}

static void enlist(gca_arena *arena)
{
	arena->next = arenas;
	if (arenas)
		arenas->previous = arena;
	arenas = arena;
}

static void apply_limit(gca_arena *arena, size_t bytes)
{
	arena->limit_bytes = min_size(bytes ? bytes : SIZE_MAX, limit_bytes());
	arena->heap.limit_pages = arena->limit_bytes / PAGE_BYTES;
}

gca_arena *arena_create(enum gca_roots mode, const struct encoding *encoding,
			size_t heap_limit)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	gca_arena *arena;

	pthread_once(&once, start_once);
	critical_enter();
	arena = start_error ? NULL : pool_alloc(sizeof(*arena));
	critical_leave();
	if (!arena) {
		errno = start_error ? start_error : ENOMEM;
		return NULL;
	}
	heap_init(&arena->heap, encoding);
	apply_limit(arena, heap_limit);
	policy_init(&arena->policy, &arena->heap);
	arena->mode = mode;
	arena->stats.backend = backend->name;
	arena->first_compartment.arena = arena;
	arena->stats.compartments = 1;
	with_arenas_held(enlist, arena);
	return arena;
}

void arena_make_ambiguous(gca_arena *arena)
{
	arena->heap.ambiguous = true;
	regions_stay = true;
}

void arena_set_limit(gca_arena *arena, size_t bytes)
{
	apply_limit(arena, bytes);
	policy_refit(&arena->policy, &arena->heap);
}

void arena_expect(gca_arena *arena, size_t bytes)
{
	arena->policy.expected = bytes;
	policy_refit(&arena->policy, &arena->heap);
}

static void unlist(gca_arena *arena)
{
	*(arena->previous ? &arena->previous->next : &arenas) = arena->next;
	if (arena->next)
		arena->next->previous = arena->previous;
	mutators_orphan(arena);
}

static void dismantle(void *context)
{
	gca_arena *arena = context;

	region_reconnect();
	resources_destroy(arena);
	wrappers_destroy(arena);
	roots_destroy(arena);
	stacks_destroy(arena);
	aged_map_destroy(&arena->pins);
	aged_map_destroy(&arena->identities);
	finalizers_destroy(&arena->finalizers);
	for (size_t kind = 0; kind < LINK_KINDS; kind++)
		aged_map_destroy(&arena->links[kind]);
	heap_destroy(&arena->heap);
	compartments_destroy(arena);
	authority_drop(arena->authority);
	pool_free(arena, sizeof(*arena));
}

void arena_destroy_held(gca_arena *arena)
{
	unlist(arena);
	dismantle(arena);
}

void arena_destroy(gca_arena *arena)
{
	with_arenas_held(unlist, arena);
	/* Other arenas' collections can wait for a short job that calls nothing. */
	if (arena->heap.resident_pages > WARM_PAGES || arena->resources.used ||
	    !backend_is_connected()) {
		thread_park(dismantle, arena);
		return;
	}
	critical_enter();
	dismantle(arena);
	critical_leave();
}
