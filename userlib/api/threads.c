// SPDX-License-Identifier: MIT
/* Joining arenas, starting threads, and letting collections run. */
#include "api/result.h"
#include "collector/mutator.h"

#define STARTED WATCH_ONE

/* On the creator's stack, until the new thread says that it has started. */
struct launch {
	gca_arena *arena;
	void *(*start)(void *argument);
	void *argument;
	bool pinned;
	int error;
	struct watch progress;
};

int gca_join(gca_arena *arena)
{
	return mutator_get(arena) ? 0 : -1;
}

void gca_leave(gca_arena *arena)
{
	struct mutator *mutator = mutator_find(arena);

	if (mutator)
		mutator_leave(mutator);
}

static void *run_thread(void *context)
{
	struct launch *shared = context;
	const struct launch launch = { shared->arena, shared->start,
				       shared->argument,
				       .pinned = shared->pinned };
	struct mutator *mutator = mutator_prepare(launch.arena);

	shared->error = mutator ? 0 : EAGAIN;
	watch_add(&shared->progress, STARTED);
	if (!mutator)
		return NULL;
	if (launch.pinned)
		mutator->argument = (uintptr_t)launch.argument;
	mutator_join(mutator);
	if (launch.pinned)
		gca_unpin(launch.arena, launch.argument);
	return launch.start(launch.argument);
}

static bool is_joinable(const pthread_attr_t *attributes)
{
	int state = PTHREAD_CREATE_JOINABLE;

	if (attributes)
		pthread_attr_getdetachstate(attributes, &state);
	return state == PTHREAD_CREATE_JOINABLE;
}

/* The wait is for steps that need no turn, so this is no collection point. */
int gca_thread_create(gca_arena *arena, pthread_t *thread,
		      const pthread_attr_t *attributes, void *(*start)(void *),
		      void *argument)
{
	struct launch launch = { arena, start, argument, .pinned = false };
	int error;

	if (!arena || !start)
		return EINVAL;
	launch.pinned = !gca_pin(arena, argument);
	if (!launch.pinned && errno == ENOMEM)
		return EAGAIN;
	error = pthread_create(thread, attributes, run_thread, &launch);
	if (!error) {
		while (!watch_read(&launch.progress))
			watch_wait(&launch.progress, 0, 0, 0);
		error = launch.error;
		if (error && is_joinable(attributes))
			pthread_join(*thread, NULL);
	}
	if (error && launch.pinned)
		gca_unpin(arena, argument);
	return error;
}

void gca_poll(void)
{
	thread_poll();
}

void *gca_blocking(void *(*call)(void *), void *argument)
{
	return thread_block(call, argument);
}
