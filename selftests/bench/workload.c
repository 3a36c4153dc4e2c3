// SPDX-License-Identifier: GPL-2.0
/* Runs the workload that it is linked with, and prints what the driver reads. */
#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "workload.h"

/* The largest workload holds 256 MiB at scale 1, so 25 GiB at this one. */
#define MAX_SCALE 100

gca_arena *arena;
static double scale = 1;

size_t scaled(size_t count)
{
	return (size_t)ceil((double)count * scale);
}

void check_failed(const char *file, int line, const char *condition)
{
	errx(EXIT_FAILURE, "%s:%d: check failed: %s", file, line, condition);
}

int main(int argc, char **argv)
{
	struct gca_stats stats;
	char *rest = "";

	if (argc > 1)
		scale = strtod(argv[1], &rest);
	if (argc > 2 || *rest || !(scale > 0 && scale <= MAX_SCALE))
		errx(2, "takes one scale, above 0 and at most %d", MAX_SCALE);

	arena = gca_arena_create(GCA_ROOTS_AUTO, NULL);
	if (!arena)
		err(EXIT_FAILURE, "cannot create an arena");
	printf("result: %016" PRIx64 "\n", workload_run());

	gca_stats_read(arena, &stats);
	printf("backend: %s\n", stats.backend);
	printf("minor collections: %" PRIu64 "\n", stats.minor_collections);
	printf("full collections: %" PRIu64 "\n", stats.full_collections);
	printf("pages harvested: %" PRIu64 "\n", stats.pages_harvested);
	printf("bytes allocated: %" PRIu64 "\n", stats.bytes_allocated);
	printf("total pause: %.3f ms\n", (double)stats.total_pause_ns / 1e6);
	printf("longest pause: %.3f ms\n",
	       (double)stats.longest_pause_ns / 1e6);
	return EXIT_SUCCESS;
}
