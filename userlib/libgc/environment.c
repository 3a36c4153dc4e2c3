// SPDX-License-Identifier: MIT
#include "libgc/environment.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/report.h"
#include "libgc/log.h"
#include "libgc/sizing.h"

/* Clear of the low descriptors, which programs close and reuse unasked. */
#define LEAST_LOG_DESCRIPTOR 100

/* As in libgc, a switch is on if it is set at all. Here 0 turns it off too. */
static bool is_on(const char *name)
{
	const char *value = secure_getenv(name);

	return value && strcmp(value, "0") != 0;
}

/* Each of @suffixes multiplies by 1024 once more. Returns 0 if unset or bad. */
static size_t read_number(const char *name, const char *suffixes,
			  const char *advice)
{
	const char *value = secure_getenv(name);
	const char *suffix;
	size_t number;
	char *end;

	if (!value || !*value)
		return 0;
	errno = 0;
	number = strtoul(value, &end, 10);
	suffix = *end ? strchr(suffixes, tolower((unsigned char)*end)) : NULL;
	if (suffix && !__builtin_mul_overflow(
			      number, KIB << 10 * (suffix - suffixes), &number))
		end++;
	if (isdigit((unsigned char)*value) && number && !errno && !*end)
		return number;
	report("%s is \"%.64s\", and is ignored; use %s", name, value, advice);
	return 0;
}

static size_t read_size(const char *name)
{
	return read_number(name, "kmg", "a size such as 65536, 512M or 2G");
}

static size_t read_count(const char *name)
{
	return read_number(name, "", "a number from 1 up");
}

static void open_log(void)
{
	const char *path = secure_getenv("GC_LOG_FILE");
	int low, high;

	if (!path || !*path)
		return;
	low = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644);
	if (low < 0) {
		report("GC_LOG_FILE is \"%.200s\", and is ignored: %m", path);
		return;
	}
	high = fcntl(low, F_DUPFD_CLOEXEC, LEAST_LOG_DESCRIPTOR);
	if (high >= 0)
		close(low);
	GC_set_log_fd(high >= 0 ? high : low);
}

void environment_read_early(void)
{
	size_t processors = read_count("GC_NPROCS");
	size_t markers = read_count("GC_MARKERS");

	open_log();
	log_options.statistics = is_on("GC_PRINT_STATS") ||
				 is_on("GC_PRINT_VERBOSE_STATS");
	log_options.dumps = is_on("GC_DUMP_REGULARLY");
	log_options.abort_on_leak = is_on("GC_ABORT_ON_LEAK");
	if (markers || processors)
		GC_set_markers_count((unsigned int)min_size(
			markers ? markers : processors, UINT_MAX));
	if (is_on("GC_ALL_INTERIOR_POINTERS"))
		GC_all_interior_pointers = 1;
	if (is_on("GC_DONT_GC"))
		GC_dont_gc = 1;
	if (is_on("GC_FIND_LEAK"))
		GC_find_leak = 1;
	if (secure_getenv("GC_FORCE_UNMAP_ON_GCOLLECT"))
		GC_set_force_unmap_on_gcollect(
			is_on("GC_FORCE_UNMAP_ON_GCOLLECT"));
}

void environment_read_late(void)
{
	size_t initial = read_size("GC_INITIAL_HEAP_SIZE");
	size_t maximum = read_size("GC_MAXIMUM_HEAP_SIZE");

	sizing_init(maximum);
	if (initial && !GC_expand_hp(excess(initial, GC_get_heap_size())))
		report("GC_INITIAL_HEAP_SIZE exceeds the heap's limit, and is ignored");
	if (GC_find_leak)
		atexit(GC_gcollect);
}
