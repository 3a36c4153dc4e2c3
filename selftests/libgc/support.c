// SPDX-License-Identifier: GPL-2.0
#include "support.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Above those that a test closes. */
#define LOG_DESCRIPTOR 200
#define CHURN_STEP_BYTES KIB(256)
/* Full collections may come between, but not this many. */
#define MOST_COLLECTIONS_FOR_TWO_MINORS 40

void start_logged(void)
{
	const char *backend = getenv("GCARENA_BACKEND");
	int log = memfd_create("log", MFD_CLOEXEC);

	REQUIRE(log >= 0 && dup2(log, LOG_DESCRIPTOR) >= 0 && !close(log));
	REQUIRE(!setenv("GC_PRINT_STATS", "1", true));
	GC_set_log_fd(LOG_DESCRIPTOR);
	GC_INIT();
	if (backend)
		REQUIRE(GC_is_incremental_mode() == !!strcmp(backend, "none"));
}

size_t count_logged(const char *text)
{
	size_t count = 0;
	struct stat file;
	char *log;

	REQUIRE(!fstat(LOG_DESCRIPTOR, &file));
	log = outside((size_t)file.st_size + 1);
	REQUIRE(pread(LOG_DESCRIPTOR, log, (size_t)file.st_size, 0) >= 0);
	for (const char *at = log; (at = strstr(at, text)); at++)
		count++;
	free(log);
	return count;
}

size_t minor_count(void)
{
	return count_logged("gcarena: minor collection");
}

size_t collection_count(void)
{
	return minor_count() + count_logged("gcarena: full collection");
}

static size_t least_collection_count(void)
{
	return GC_is_incremental_mode() ? minor_count() : collection_count();
}

void collect_minor(void)
{
	size_t before = least_collection_count();

	scrub_stack();
	if (GC_is_incremental_mode())
		GC_start_incremental_collection();
	else
		GC_gcollect();
	REQUIRE(least_collection_count() > before);
}

void collect_full(void)
{
	scrub_stack();
	GC_gcollect();
}

void churn_through_minors(void)
{
	size_t most = collection_count() + MOST_COLLECTIONS_FOR_TWO_MINORS;
	size_t wanted = least_collection_count() + 2;

	scrub_stack();
	while (least_collection_count() < wanted) {
		REQUIRE(collection_count() < most);
		for (size_t i = 0; i < CHURN_STEP_BYTES / sizeof(struct cell);
		     i++)
			new_cell(UINT64_MAX);
	}
}

struct cell *make_cell(void *memory, uint64_t key)
{
	struct cell *cell = memory;

	REQUIRE(cell);
	cell->key = key;
	cell->seal = scramble(key);
	return cell;
}

struct cell *new_cell(uint64_t key)
{
	return make_cell(GC_malloc(sizeof(struct cell)), key);
}

bool cell_is(const struct cell *cell, uint64_t key)
{
	return cell && GC_base((void *)cell) == cell && cell->key == key &&
	       cell->seal == scramble(key);
}

void plant(void **slots)
{
	for (size_t i = 0; i < MANY; i++)
		slots[i] = new_cell(i);
}

size_t count_intact(void *const *slots)
{
	size_t count = 0;

	for (size_t i = 0; i < MANY; i++)
		count += cell_is(slots[i], i);
	return count;
}

void **watch(void *const *slots)
{
	void **links = outside(MANY * WORD);

	for (size_t i = 0; i < MANY; i++) {
		links[i] = slots[i];
		REQUIRE(GC_general_register_disappearing_link(
				&links[i], GC_base(slots[i])) == GC_SUCCESS);
	}
	return links;
}

size_t count_cleared(void *const *links)
{
	size_t count = 0;

	for (size_t i = 0; i < MANY; i++)
		count += !links[i];
	return count;
}

int new_marked_kind(GC_mark_proc procedure)
{
	return (int)GC_new_kind(GC_new_free_list(),
				GC_MAKE_PROC(GC_new_proc(procedure), 0), false,
				true);
}

GC_descr descriptor_of(GC_word bitmap)
{
	return GC_make_descriptor(&bitmap,
				  GC_WORDSZ - (size_t)__builtin_clzl(bitmap));
}

bool aborts_with(void (*body)(void), const char *text)
{
	struct outcome outcome = run_child(body);

	return WIFSIGNALED(outcome.status) &&
	       WTERMSIG(outcome.status) == SIGABRT &&
	       strstr(outcome.message, text);
}
