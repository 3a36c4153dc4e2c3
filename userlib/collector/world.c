// SPDX-License-Identifier: MIT
#include "collector/world.h"

#include "base/report.h"

/* A thread that allocates parks within this, and is spared the signal. */
#define GRACE_TIME (3 * MICROSECOND)
/* After this, the program's signals get a chance, and a lost one is sent again. */
#define PATIENCE (100 * MILLISECOND)
/* After this many times that, the wait is reported, once. */
#define PATIENCES_TO_REPORT 100

static bool is_automatic(const gca_arena *arena)
{
	return arena->mode == GCA_ROOTS_AUTO;
}

static uint32_t want_of(const gca_arena *arena)
{
	return is_automatic(arena) ? THREAD_WANTED_AUTO : THREAD_WANTED_EXACT;
}

static uint32_t stopped_flags(const gca_arena *arena)
{
	return THREAD_PARKED | (is_automatic(arena) ? THREAD_SUSPENDED : 0);
}

static void report_delay(const gca_arena *arena, const struct thread *thread)
{
	report("a collection is waiting for thread %d, which %s", thread->id,
	       is_automatic(arena) ?
		       "blocks signals outside gca_blocking()" :
		       "neither allocates, polls nor is inside gca_blocking()");
}

static void wait_for(const gca_arena *arena, struct thread *thread)
{
	unsigned int timeouts = 0;
	uint32_t seen;

	while (!((seen = watch_read(&thread->state)) & stopped_flags(arena))) {
		if (is_automatic(arena) && !(seen & THREAD_SIGNALLED)) {
			/* It has refused, and needs a moment to get further. */
			if (!watch_spin(&thread->state, seen, GRACE_TIME))
				thread_signal(thread);
		} else if (!watch_wait(&thread->state, seen, thread_spin_time(),
				       PATIENCE)) {
			thread_admit_signals();
			watch_clear(&thread->state, THREAD_SIGNALLED);
			if (++timeouts == PATIENCES_TO_REPORT)
				report_delay(arena, thread);
		}
	}
}

static void signal_all(gca_arena *arena)
{
	uint64_t deadline = os_now() + GRACE_TIME;

	arena_for_each_mutator(arena, mutator) {
		struct watch *state = &mutator->thread->state;
		uint32_t seen = watch_read(state);

		if (seen & stopped_flags(arena))
			continue;
		watch_spin(state, seen, excess(deadline, os_now()));
		thread_signal(mutator->thread);
	}
}

enum hazard world_stop(gca_arena *arena)
{
	enum hazard worst = HAZARD_NONE;

	arena_for_each_mutator(arena, mutator)
		watch_add(&mutator->thread->state, want_of(arena));
	if (is_automatic(arena))
		signal_all(arena);
	arena_for_each_mutator(arena, mutator) {
		wait_for(arena, mutator->thread);
		if (mutator->thread->stop.hazard > worst)
			worst = mutator->thread->stop.hazard;
	}
	return worst;
}

bool world_stop_if_parked(gca_arena *arena)
{
	arena_for_each_mutator(arena, mutator) {
		struct watch *state = &mutator->thread->state;
		uint32_t seen = watch_read(state);

		if (seen & THREAD_PARKED &&
		    watch_replace(state, seen, seen + want_of(arena))) {
			if (mutator->thread->stop.hazard == HAZARD_NONE)
				continue;
			watch_add(state, -want_of(arena));
		}
		for (struct mutator *held = mutator->previous; held;
		     held = held->previous)
			watch_add(&held->thread->state, -want_of(arena));
		return false;
	}
	return true;
}

size_t world_recruit(gca_arena *arena, size_t count)
{
	size_t asked = 0;

	arena_for_each_mutator(arena, mutator) {
		struct watch *state = &mutator->thread->state;
		uint32_t seen = watch_read(state);

		if (asked < count && seen & THREAD_IDLE)
			asked += watch_replace(state, seen,
					       seen | THREAD_ASKED_TO_HELP);
	}
	return asked;
}

void world_start(gca_arena *arena)
{
	arena_for_each_mutator(arena, mutator)
		watch_add(&mutator->thread->state, -want_of(arena));
}

static void want_caller(gca_arena *arena, uint32_t change)
{
	arena_for_each_mutator(arena, mutator) {
		if (mutator->thread == &this_thread)
			watch_add(&this_thread.state, change);
	}
}

static void hold_others(void *arena)
{
	arena_take_turn(arena);
	world_stop(arena);
	want_caller(arena, -want_of(arena));
}

static void release_others(void *arena)
{
	want_caller(arena, want_of(arena));
	world_start(arena);
	arena_end_turn(arena);
}

void arena_hold_others(gca_arena *arena)
{
	thread_park(hold_others, arena);
}

void arena_release_others(gca_arena *arena)
{
	thread_park(release_others, arena);
}
