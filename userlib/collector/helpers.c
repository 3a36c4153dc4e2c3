// SPDX-License-Identifier: MIT
#include "collector/helpers.h"

#include "base/watch.h"
#include "heap/space.h"

/* Idle helpers exit, so that they never keep a process from ending. */
#define IDLE_TIME (2 * SECOND)
/* They need little of it, but the program's thread-locals come out of it too. */
#define STACK_BYTES (512 * KIB)
/* A helper leaves as soon as it sees that the work is done. */
#define DISMISS_SPIN_TIME (100 * MICROSECOND)

static struct helpers {
	pthread_mutex_t lock;
	size_t most, running;
	bool taken;
	void (*help)(void *context, size_t number); /* NULL: no entry */
	void *context;
	size_t entered;
	struct watch calls, inside; /* both count */
} helpers;

void helpers_init(void)
{
	helpers = (struct helpers){
		.lock = SHORT_LOCK_INITIALIZER,
		.most = min_size(os_cpu_count(), MAX_MARKERS) - 1
	};
}

void helpers_answer(void)
{
	void (*help)(void *context, size_t number) = NULL;
	void *context;
	size_t number;

	pthread_mutex_lock(&helpers.lock);
	if (helpers.help && helpers.entered < helpers.most) {
		help = helpers.help;
		watch_add(&helpers.inside, WATCH_ONE);
		helpers.entered++;
	}
	context = helpers.context;
	number = helpers.entered;
	pthread_mutex_unlock(&helpers.lock);
	if (help) {
		help(context, number);
		watch_add(&helpers.inside, -WATCH_ONE);
	}
}

static void *helper_main(void *unused)
{
	uint32_t seen;

	pthread_setname_np(pthread_self(), "gcarena-marker");
	do {
		seen = watch_read(&helpers.calls);
		helpers_answer();
	} while (watch_wait(&helpers.calls, seen, 0, IDLE_TIME));
	pthread_mutex_lock(&helpers.lock);
	helpers.running--;
	pthread_mutex_unlock(&helpers.lock);
	return unused;
}

static bool start_one(void)
{
	pthread_attr_t attributes;
	pthread_t thread;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	error = pthread_create(&thread, &attributes, helper_main, NULL);
	pthread_attr_destroy(&attributes);
	return !error;
}

void helpers_start(void)
{
	size_t missing;

	/* Creating a thread takes malloc's lock, so ours is not held over it. */
	pthread_mutex_lock(&helpers.lock);
	missing = helpers.most - helpers.running;
	helpers.running += missing;
	pthread_mutex_unlock(&helpers.lock);
	while (missing && start_one())
		missing--;
	pthread_mutex_lock(&helpers.lock);
	helpers.running -= missing;
	pthread_mutex_unlock(&helpers.lock);
}

size_t helpers_call(void (*help)(void *context, size_t number), void *context)
{
	bool available;

	pthread_mutex_lock(&helpers.lock);
	available = helpers.most && !helpers.taken;
	if (available) {
		helpers.taken = true;
		helpers.help = help;
		helpers.context = context;
		helpers.entered = 0;
	}
	pthread_mutex_unlock(&helpers.lock);
	return available ? helpers.most : 0;
}

void helpers_wake(void)
{
	watch_add(&helpers.calls, WATCH_ONE);
}

void helpers_dismiss(void)
{
	uint32_t seen;

	pthread_mutex_lock(&helpers.lock);
	helpers.help = NULL;
	pthread_mutex_unlock(&helpers.lock);
	while ((seen = watch_read(&helpers.inside)))
		watch_wait(&helpers.inside, seen, DISMISS_SPIN_TIME, 0);
	pthread_mutex_lock(&helpers.lock);
	helpers.taken = false;
	pthread_mutex_unlock(&helpers.lock);
}
