// SPDX-License-Identifier: MIT
/*
 * Threads, which share the heap. Each wait is a blocking region, so that
 * collections go ahead without the thread that waits.
 */
#include <sched.h>
#include <string.h>

#include "lisp.h"

struct thread {
	enum kind kind;
	atomic_bool joined;
	pthread_t id;
	value procedure, result;
};

GCA_TYPE(thread_type, struct thread, procedure, result);

/* All that the blocking region touches. It lies outside the heap. */
struct join {
	pthread_t id;
	int error;
};

static void *yield(UNUSED void *argument)
{
	sched_yield();
	return NULL;
}

void lock_contended(atomic_bool *locked)
{
	/* Acquire, as in lock(). */
	while (atomic_exchange_explicit(locked, true, memory_order_acquire))
		gca_blocking(yield, NULL);
}

static void *run(void *argument)
{
	struct thread *thread = argument;

	stack_limit_set();
	/* Not returned: libc would keep it where the collector does not look. */
	thread->result = call_without_arguments(thread->procedure);
	return NULL;
}

DEFINE_BUILTIN(spawn)
{
	struct thread *thread = allocated(gca_new(arena, &thread_type));
	int error;

	thread->kind = THREAD;
	thread->procedure = arguments[0];
	error = gca_thread_create(arena, &thread->id, NULL, run, thread);
	if (error)
		fail("cannot start a thread: %s", strerror(error));
	return (value)thread;
}

static void *wait_for_exit(void *argument)
{
	struct join *join = argument;

	join->error = pthread_join(join->id, NULL);
	return NULL;
}

DEFINE_BUILTIN(join_thread)
{
	struct thread *thread = as(THREAD, arguments[0]);
	struct join join = { .id = thread->id };

	/* Relaxed: this only picks one joiner, and the join orders the rest. */
	if (atomic_exchange_explicit(&thread->joined, true,
				     memory_order_relaxed))
		fail("thread joined twice");
	gca_blocking(wait_for_exit, &join);
	if (join.error)
		fail("cannot join a thread: %s", strerror(join.error));
	return thread->result;
}

const struct builtin thread_builtins[] = { { BUILTIN, "spawn", 1, 1, spawn },
					   { BUILTIN, "join", 1, 1,
					     join_thread },
					   { 0 } };
