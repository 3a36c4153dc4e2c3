// SPDX-License-Identifier: MIT
/* What gc.h puts in the place of pthread_create() and its kin. */
#include <dlfcn.h>
#include <errno.h>

#include "libgc/log.h"
#include "libgc/malloc.h"
#include "libgc/threads.h"

/* An object, so that what it holds lives as long as it does. */
struct launch {
	void *(*start)(void *argument);
	void *argument, *result;
	bool to_be_listed;
};

static struct map joinable; /* launches, by thread */
static __thread struct launch *own_launch;

/*
 * Creator and thread both try. For the first of them the ID is sure to be valid,
 * so an entry that it replaces is of a thread that has gone.
 */
static void list_once(struct launch *launch, pthread_t thread)
{
	front_lock();
	if (launch->to_be_listed) {
		struct map_entry *entry = map_find(&joinable, thread);

		if (!entry && !map_reserve(&joinable, joinable.count + 1))
			log_fatal("no memory for a thread");
		entry = entry ? entry : map_insert(&joinable, thread, 0);
		entry->value = (uintptr_t)launch;
		launch->to_be_listed = false;
	}
	front_unlock();
}

static uintptr_t listed_launch(pthread_t thread)
{
	const struct map_entry *entry;
	uintptr_t launch;

	front_lock();
	entry = map_find(&joinable, thread);
	launch = entry ? entry->value : 0;
	front_unlock();
	return launch;
}

/* By now the ID may be another thread's. */
static void unlist(pthread_t thread, uintptr_t launch)
{
	front_lock();
	if (launch && listed_launch(thread) == launch)
		map_remove(&joinable, map_find(&joinable, thread));
	front_unlock();
}

void threads_pin_results(struct trace *trace)
{
	map_for_each(&joinable, entry)
		trace_pin(trace, entry->value);
}

static void *run_thread(void *context)
{
	struct launch *launch = context;

	own_launch = launch;
	list_once(launch, pthread_self());
	launch->result = launch->start(launch->argument);
	launch->argument = NULL;
	return launch->result;
}

EXPORT int GC_pthread_create(pthread_t *thread,
			     const pthread_attr_t *attributes,
			     void *(*start)(void *), void *argument)
{
	struct launch *launch = malloc_try(kind_numbered(KIND_OWN),
					   malloc_padded(sizeof(*launch)));
	int state = PTHREAD_CREATE_JOINABLE, error;

	if (!launch)
		return EAGAIN;
	if (attributes)
		pthread_attr_getdetachstate(attributes, &state);
	*launch = (struct launch){ start, argument, NULL,
				   state == PTHREAD_CREATE_JOINABLE };
	GC_start_mark_threads();
	error = gca_thread_create(front.arena, thread, attributes, run_thread,
				  launch);
	/* Until it is listed the thread has not begun, so *@thread is still there. */
	front_lock();
	if (!error && launch->to_be_listed)
		list_once(launch, *thread);
	front_unlock();
	return error;
}

struct join {
	pthread_t thread;
	void *result;
};

static void *wait_for_thread(void *context)
{
	struct join *join = context;

	return (void *)(intptr_t)pthread_join(join->thread, &join->result);
}

EXPORT int GC_pthread_join(pthread_t thread, void **result)
{
	uintptr_t launch = listed_launch(thread);
	struct join join = { thread, NULL };
	int error = (int)(intptr_t)thread_block(wait_for_thread, &join);

	if (error)
		return error;
	if (result)
		*result = join.result;
	unlist(thread, launch);
	return 0;
}

EXPORT int GC_pthread_detach(pthread_t thread)
{
	uintptr_t launch = listed_launch(thread);
	int error = pthread_detach(thread);

	if (!error)
		unlist(thread, launch);
	return error;
}

EXPORT __attribute__((noreturn)) void GC_pthread_exit(void *result)
{
	if (own_launch && GC_thread_is_registered())
		own_launch->result = result;
	pthread_exit(result);
}

EXPORT int GC_pthread_cancel(pthread_t thread)
{
	return pthread_cancel(thread);
}

EXPORT int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *previous)
{
	sigset_t allowed;

	if (!set || how == SIG_UNBLOCK)
		return pthread_sigmask(how, set, previous);
	allowed = *set;
	sigdelset(&allowed, front.stop_signal);
	return pthread_sigmask(how, &allowed, previous);
}

/* A collection takes the loader's lock before it stops any thread. */
EXPORT void *GC_dlopen(const char *path, int mode)
{
	return dlopen(path, mode);
}
