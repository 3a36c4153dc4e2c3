// SPDX-License-Identifier: MIT
#include "collector/helpers.h"

#include "base/watch.h"
#include "heap/space.h"

/* Idle helpers exit, so that they never keep a process from ending. */
#define IDLE_TIME (2 * SECOND)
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

static size_t limit = MAX_MARKERS - 1;

void helpers_init(void)
{
	helpers =
		(struct helpers){ .lock = SHORT_LOCK_INITIALIZER,
				  .most = min_size(os_cpu_count() - 1, limit) };
}

void helpers_limit(size_t count)
{
	pthread_mutex_lock(&helpers.lock);
	limit = min_size(count, MAX_MARKERS - 1);
	helpers.most = helpers_most();
	pthread_mutex_unlock(&helpers.lock);
}

size_t helpers_most(void)
{
	return min_size(os_cpu_count() - 1, limit);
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

void helpers_start(void)
{
	size_t missing;

	/* Creating a thread takes malloc's lock, so ours is not held over it. */
	pthread_mutex_lock(&helpers.lock);
	missing = excess(helpers.most, helpers.running);
	helpers.running += missing;
	pthread_mutex_unlock(&helpers.lock);
	while (missing && os_start_thread(helper_main))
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
