// SPDX-License-Identifier: GPL-2.0
#include "injection.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/rseq.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../module/device.h"

#define DEBUGFS "/sys/kernel/debug/"
#define ERRORS (EHWPOISON + 1)

/*
 * A slab that has to grow adds a point of failure and shifts those after it, so
 * one trial for each number could pass over some.
 */
#define TRIALS_PER_NUMBER 2

/* Shared with the process of each trial. */
static struct report {
	bool injected;
	int error;
} * report;

static unsigned int nth;
static int countdown;

static int open_setting(const char *path, int mode)
{
	int file = open(path, mode);

	if (file < 0)
		err(1, "this test needs KERNEL=debug: %s", path);
	return file;
}

/* By default, allocations that may sleep are exempt, and so are single pages. */
static void exempt_nothing(void)
{
	static const char *const settings[] = {
		DEBUGFS "failslab/ignore-gfp-wait",
		DEBUGFS "failslab/verbose",
		DEBUGFS "fail_page_alloc/ignore-gfp-highmem",
		DEBUGFS "fail_page_alloc/ignore-gfp-wait",
		DEBUGFS "fail_page_alloc/min-order",
		DEBUGFS "fail_page_alloc/verbose",
		DEBUGFS "fail_usercopy/verbose",
	};

	for (size_t i = 0; i < sizeof(settings) / sizeof(*settings); i++) {
		int file = open_setting(settings[i], O_WRONLY);

		REQUIRE(write(file, "0", 1) == 1);
		close(file);
	}
}

/*
 * The kernel writes to this area after each preemption, and kills the process
 * if it cannot, as when the page is shared by a fork and its copy is refused.
 */
static void unregister_rseq(void)
{
	char *area = (char *)__builtin_thread_pointer() + __rseq_offset;

	REQUIRE(!syscall(SYS_rseq, area, sizeof(struct rseq),
			 RSEQ_FLAG_UNREGISTER, RSEQ_SIG));
}

void arm(void)
{
	char text[16];
	int length = snprintf(text, sizeof(text), "%u", nth);

	countdown = open_setting("/proc/thread-self/fail-nth", O_RDWR);
	REQUIRE(write(countdown, text, length) == length);
}

/* If the count has not run out, it may do so in one of these two user copies. */
void disarm(void)
{
	int error = errno;
	char left = 0;
	bool injected = pread(countdown, &left, 1, 0) == 1 && left == '0';

	REQUIRE(write(countdown, "0", 1) == 1 || errno == EFAULT);
	close(countdown);
	report->injected = injected;
	errno = error;
}

static void run_trial(int (*trial)(void))
{
	const uint64_t before = info().total_pages;
	pid_t child;
	int status;

	*report = (struct report){};
	child = spawn();
	if (!child) {
		unregister_rseq();
		report->error = trial();
		_exit(0);
	}
	status = reap(child);
	if (status)
		errx(1, "failure %u: the trial ended with %d", nth, status);
	if (info().total_pages != before)
		errx(1, "failure %u: pages leaked", nth);
	REQUIRE(report->error >= 0 && report->error < ERRORS);
	REQUIRE(report->injected || !report->error);
}

const char *fail_each(int (*trial)(void))
{
	static char *text;
	bool injected, seen[ERRORS] = {};
	size_t length;
	FILE *out;

	exempt_nothing();
	report = mmap(NULL, sizeof(*report), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	REQUIRE(report != MAP_FAILED);
	nth = 0;
	do {
		nth++;
		injected = false;
		for (int i = 0; i < TRIALS_PER_NUMBER; i++) {
			run_trial(trial);
			seen[report->error] = true;
			injected |= report->injected;
		}
	} while (injected);
	REQUIRE(nth > 1);
	dprintf(STDERR_FILENO, "# %u points of failure\n", nth - 1);

	free(text);
	out = open_memstream(&text, &length);
	REQUIRE(out);
	for (int error = 1; error < ERRORS; error++)
		if (seen[error])
			fprintf(out, "%s%s", ftell(out) ? " " : "",
				strerrorname_np(error));
	fclose(out);
	return text;
}
