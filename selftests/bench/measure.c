// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "measure.h"

/* Far more than any workload takes at ten times its usual scale. */
enum { DEADLINE_S = 600 };

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static _Noreturn void execute(char *const command[], const char *backend,
			      int output)
{
	alarm(DEADLINE_S);
	if (dup2(output, STDOUT_FILENO) >= 0 &&
	    !(backend && setenv("GCARENA_BACKEND", backend, 1)))
		execv(command[0], command);
	warn("%s", command[0]);
	_exit(EXIT_FAILURE);
}

/* Returns how many of the three lines it found. Closes @input. */
static int read_report(int input, struct measurement *run)
{
	FILE *report = fdopen(input, "r");
	char line[256];
	int found = 0;

	if (!report)
		err(EXIT_FAILURE, "fdopen");
	while (fgets(line, sizeof(line), report))
		found += sscanf(line, "backend: %31s", run->backend) +
			 sscanf(line, "result: %127[^\n]", run->result) +
			 sscanf(line, "longest pause: %lf ms",
				&run->figures[PAUSE_MS]);
	fclose(report);
	return found;
}

struct measurement measure(char *const command[], const char *backend)
{
	struct measurement run = { 0 };
	int ends[2], status, found;
	double start = now();
	struct rusage usage;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		err(EXIT_FAILURE, "pipe");
	child = fork();
	if (child < 0)
		err(EXIT_FAILURE, "fork");
	if (!child)
		execute(command, backend, ends[1]);
	close(ends[1]);
	found = read_report(ends[0], &run);
	if (wait4(child, &status, 0, &usage) < 0)
		err(EXIT_FAILURE, "wait4");

	run.figures[WALL_S] = now() - start;
	run.figures[CPU_S] = seconds(usage.ru_utime) + seconds(usage.ru_stime);
	run.figures[PEAK_MIB] = (double)usage.ru_maxrss / 1024;
	if (WIFSIGNALED(status))
		errx(EXIT_FAILURE, "%s: %s", command[0],
		     strsignal(WTERMSIG(status)));
	if (status || found != 3)
		errx(EXIT_FAILURE, "%s %s", command[0],
		     status ? "failed" : "gave no full report");
	return run;
}
