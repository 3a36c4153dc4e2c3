// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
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

static _Noreturn void execute(char *const command[], struct setting setting,
			      int output)
{
	alarm(DEADLINE_S);
	if (dup2(output, STDOUT_FILENO) >= 0 &&
	    !(setting.value && setenv(setting.name, setting.value, 1)))
		execv(command[0], command);
	warn("%s", command[0]);
	_exit(EXIT_FAILURE);
}

static bool read_report(FILE *output, struct measurement *run)
{
	char line[256];
	int found = 0;

	while (fgets(line, sizeof(line), output))
		found += sscanf(line, "backend: %31s", run->backend) +
			 sscanf(line, "result: %127[^\n]", run->result) +
			 sscanf(line, "longest pause: %lf ms",
				&run->figures[PAUSE_MS]) +
			 sscanf(line, "total pause: %lf ms",
				&run->figures[PAUSED_MS]);
	return found == 4;
}

static bool read_digest(FILE *output, struct measurement *run)
{
	const uint64_t fnv_prime = 0x100000001b3;
	uint64_t digest = 0;
	size_t bytes = 0;

	for (int byte; (byte = getc(output)) != EOF; bytes++)
		digest = (digest ^ (uint64_t)byte) * fnv_prime;
	snprintf(run->result, sizeof(run->result),
		 "%zu bytes with digest %016" PRIx64, bytes, digest);
	return bytes;
}

static bool read_profile(FILE *output, struct measurement *run)
{
	return fscanf(output, "in libgc: %lf s in kernel: %lf s",
		      &run->figures[LIBGC_S], &run->figures[KERNEL_S]) == 2;
}

/* @read_output says whether it found all that it needs. */
static struct measurement
run_command(char *const command[], struct setting setting,
	    bool (*read_output)(FILE *output, struct measurement *run))
{
	struct measurement run = { 0 };
	double start = now();
	struct rusage usage;
	int ends[2], status;
	bool is_complete;
	FILE *output;
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		err(EXIT_FAILURE, "pipe");
	child = fork();
	if (child < 0)
		err(EXIT_FAILURE, "fork");
	if (!child)
		execute(command, setting, ends[1]);
	close(ends[1]);
	output = fdopen(ends[0], "r");
	if (!output)
		err(EXIT_FAILURE, "fdopen");
	is_complete = read_output(output, &run);
	fclose(output);
	if (wait4(child, &status, 0, &usage) < 0)
		err(EXIT_FAILURE, "wait4");

	run.figures[WALL_S] = now() - start;
	run.figures[CPU_S] = seconds(usage.ru_utime) + seconds(usage.ru_stime);
	run.figures[PEAK_MIB] = (double)usage.ru_maxrss / 1024;
	if (WIFSIGNALED(status))
		errx(EXIT_FAILURE, "%s: %s", command[0],
		     strsignal(WTERMSIG(status)));
	if (status || !is_complete)
		errx(EXIT_FAILURE, "%s %s", command[0],
		     status ? "failed" : "gave no full report");
	return run;
}

struct measurement measure(char *const command[], struct setting setting)
{
	return run_command(command, setting, read_report);
}

struct measurement measure_client(char *const profiled[], const char *libraries)
{
	const struct setting setting = { "LD_LIBRARY_PATH", libraries };
	struct measurement run, profile;

	run = run_command(profiled + 1, setting, read_digest);
	profile = run_command(profiled, setting, read_profile);
	run.figures[LIBGC_S] = profile.figures[LIBGC_S];
	run.figures[KERNEL_S] = profile.figures[KERNEL_S];
	return run;
}
