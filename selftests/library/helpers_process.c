// SPDX-License-Identifier: GPL-2.0
/* Helpers that know nothing of arenas. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "helpers.h"

void fail(const char *file, int line, const char *condition)
{
	dprintf(STDERR_FILENO, "# %s:%d: expected %s (errno: %m)\n", file, line,
		condition);
	_exit(EXIT_FAILURE);
}

uint64_t setting(const char *variable, uint64_t fallback)
{
	const char *text = getenv(variable);
	uint64_t value;
	char *end;

	if (!text)
		return fallback;
	value = strtoull(text, &end, 0);
	REQUIRE(*text && !*end);
	return value;
}

size_t scaled(size_t amount)
{
	uint64_t shrink = setting("KSELFTEST_SHRINK", 1);

	REQUIRE(shrink);
	return amount / shrink;
}

/* Multiplying by an odd number and folding loses no bits. */
uint64_t scramble(uint64_t value)
{
	value = (value + 1) * 0x9e3779b97f4a7c15;
	value = (value ^ value >> 32) * 0x9e3779b97f4a7c15;
	return value ^ value >> 32;
}

uint64_t random_below(uint64_t *state, uint64_t bound)
{
	return scramble((*state)++) % bound;
}

void *outside(size_t size)
{
	void *memory = calloc(1, size);

	REQUIRE(memory);
	return memory;
}

void fill(void *memory, size_t size, uint64_t seed)
{
	uint64_t word = scramble(seed);
	char *next = memory;

	for (; size >= WORD; size -= WORD, next += WORD, word++)
		memcpy(next, &word, WORD);
	memcpy(next, &word, size);
}

bool is_filled(const void *memory, size_t size, uint64_t seed)
{
	uint64_t word = scramble(seed);
	const char *next = memory;

	for (; size >= WORD; size -= WORD, next += WORD, word++)
		if (memcmp(next, &word, WORD) != 0)
			return false;
	return !memcmp(next, &word, size);
}

bool is_zero(const void *memory, size_t size)
{
	const char *bytes = memory;

	return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

static int compare_numbers(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

bool are_identities(uint64_t *numbers, size_t count)
{
	qsort(numbers, count, sizeof(*numbers), compare_numbers);
	for (size_t i = 0; i < count; i++)
		if (numbers[i] == (i ? numbers[i - 1] : 0))
			return false;
	return true;
}

size_t read_figure(const char *path, const char *label)
{
	FILE *file = fopen(path, "re");
	char line[256];

	REQUIRE(file);
	do
		REQUIRE(fgets(line, sizeof(line), file));
	while (strncmp(line, label, strlen(label)) != 0);
	REQUIRE(!fclose(file));
	return strtoull(line + strlen(label), NULL, 10);
}

/* Counted from the page tables, as VmRSS lags by megabytes on Linux 6.1. */
size_t resident_bytes(void)
{
	return KIB(read_figure("/proc/self/smaps_rollup", "Rss:"));
}

size_t proportional_bytes(void)
{
	return KIB(read_figure("/proc/self/smaps_rollup", "Pss:"));
}

size_t mapped_bytes(void)
{
	return KIB(read_figure("/proc/self/status", "VmSize:"));
}

size_t count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	size_t lines = 0;

	REQUIRE(maps);
	for (int next; (next = getc(maps)) != EOF;)
		lines += next == '\n';
	REQUIRE(!fclose(maps));
	return lines;
}

size_t count_inheritable_descriptors(void)
{
	size_t count = 0;

	for (int descriptor = 0; descriptor < 1024; descriptor++)
		count += fcntl(descriptor, F_GETFD) == 0;
	return count;
}

void set_limit(int resource, size_t value)
{
	struct rlimit limit;

	REQUIRE(!getrlimit(resource, &limit));
	limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
	REQUIRE(!setrlimit(resource, &limit));
}

void set_deadline(uint64_t seconds)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
				  .sigev_signo = SIGKILL };
	const struct itimerspec when = { .it_value.tv_sec = (time_t)seconds };
	timer_t timer;

	REQUIRE(!timer_create(CLOCK_MONOTONIC, &event, &timer));
	REQUIRE(!timer_settime(timer, 0, &when, NULL));
}

NOINLINE void scrub_stack(void)
{
	char below[KIB(64)];

	explicit_bzero(below, sizeof(below));
}

struct outcome run_child(void (*body)(void))
{
	int errors = memfd_create("stderr", MFD_CLOEXEC);
	struct outcome outcome = { 0 };
	pid_t child;

	REQUIRE(errors >= 0);
	child = fork();
	REQUIRE(child >= 0);
	if (!child) {
		/* Some children are meant to abort. */
		set_limit(RLIMIT_CORE, 0);
		REQUIRE(dup2(errors, STDERR_FILENO) >= 0);
		body();
		_exit(EXIT_SUCCESS);
	}
	REQUIRE(waitpid(child, &outcome.status, 0) == child);
	REQUIRE(pread(errors, outcome.message, sizeof(outcome.message) - 1,
		      0) >= 0);
	close(errors);
	return outcome;
}

pid_t start_child(void (*body)(void))
{
	const pid_t child = fork();

	REQUIRE(child >= 0);
	if (!child) {
		body();
		_exit(EXIT_SUCCESS);
	}
	return child;
}
