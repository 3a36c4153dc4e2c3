// SPDX-License-Identifier: GPL-2.0
/* Helpers that start threads and let them take turns. */
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helpers.h"

enum { MAX_THREADS = 128 };

/* Long enough for another thread to get a core, short beside a collection. */
enum { NAP_MICROSECONDS = 200 };

/* Enough for many stops to fall inside any short operation. */
enum { RACED_COLLECTIONS = 150 };

static pthread_t threads[MAX_THREADS];
static size_t thread_count;
static void (*thread_work)(size_t index);

/* Both are sequentially consistent: a reader sees all that preceded a change. */
static atomic_bool finishing;
static atomic_size_t stage;

static void *run_thread(void *index)
{
	thread_work((size_t)index);
	return NULL;
}

void start_threads(size_t count, void (*work)(size_t index))
{
	REQUIRE(count <= MAX_THREADS);
	finishing = false;
	thread_count = count;
	thread_work = work;
	for (size_t i = 0; i < count; i++)
		REQUIRE(!pthread_create(&threads[i], NULL, run_thread,
					(void *)i));
}

void finish_threads(void)
{
	finishing = true;
	for (size_t i = 0; i < thread_count; i++)
		join_thread(threads[i]);
}

static void *nap_blocked(void *unused)
{
	nap();
	return unused;
}

void collect_beside_threads(size_t count, size_t period)
{
	for (size_t i = 1; i <= count; i++) {
		gca_blocking(nap_blocked, NULL);
		collect(arena, i % period ? GCA_MINOR : GCA_COMPACT);
	}
	finish_threads();
}

void race_collections_with(size_t count, void (*work)(size_t index))
{
	start(GCA_ROOTS_AUTO, NULL);
	start_threads(count, work);
	block_until_stage(count);
	collect_beside_threads(RACED_COLLECTIONS, 4);
}

bool keep_running(void)
{
	return !finishing;
}

static void *wait_for_exit(void *thread)
{
	REQUIRE(!pthread_join(*(pthread_t *)thread, NULL));
	return NULL;
}

void join_thread(pthread_t thread)
{
	gca_blocking(wait_for_exit, &thread);
}

static void *wait_for_child(void *child)
{
	int status;

	REQUIRE(waitpid(*(pid_t *)child, &status, 0) == *(pid_t *)child);
	REQUIRE(status == 0);
	return NULL;
}

void require_success(pid_t child)
{
	gca_blocking(wait_for_child, &child);
}

void nap(void)
{
	usleep(NAP_MICROSECONDS);
}

void advance_stage(void)
{
	stage++;
}

size_t current_stage(void)
{
	return stage;
}

void spin_until_stage(size_t wanted)
{
	while (stage < wanted)
		nap();
}

static void *wait_for_stage(void *wanted)
{
	spin_until_stage(*(size_t *)wanted);
	return NULL;
}

void block_until_stage(size_t wanted)
{
	gca_blocking(wait_for_stage, &wanted);
}
