// SPDX-License-Identifier: MIT
#include "base/limit.h"

#include <fcntl.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

/* Left to the rest of the program: this part of a limit, and a little more. */
#define RLIMIT_SPARE_DIVISOR 8
#define CGROUP_SPARE_DIVISOR 32
#define CGROUP_SPARE_BYTES (4 * MIB)
/* The cgroup is read again once this part of what it had left is taken. */
#define ALLOWANCE_DIVISOR 4

/* Holds /proc/self/cgroup, or the first lines of memory.stat. */
#define TEXT_BYTES 2048
#define FOLDER_BYTES 512

struct cgroup_version {
	const char *line, *mount; /* "@line/path" in /proc/self/cgroup */
	const char *limit, *usage;
	const char *cache[2]; /* in memory.stat */
};

static const struct cgroup_version versions[] = {
	{ ":memory:",
	  "/sys/fs/cgroup/memory",
	  "memory.limit_in_bytes",
	  "memory.usage_in_bytes",
	  { "\ntotal_active_file ", "\ntotal_inactive_file " } },
	{ "0::",
	  "/sys/fs/cgroup",
	  "memory.max",
	  "memory.current",
	  { "\nactive_file ", "\ninactive_file " } },
};

static size_t most_bytes;
/* Of the cgroup and its ancestors, the one with the lowest limit; if any binds. */
static const struct cgroup_version *cgroup;
static char cgroup_folder[FOLDER_BYTES];
static size_t allowance; /* relaxed: a race only reads the cgroup sooner */

/* Raw calls: stdio allocates, and open() and read() are cancellation points. */
static const char *read_text(const char *folder, const char *name, char *text,
			     size_t size)
{
	char path[FOLDER_BYTES + 32];
	long file, length;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	length = file < 0 ? 0 : syscall(SYS_read, file, text, size - 1);
	if (file >= 0)
		syscall(SYS_close, file);
	text[length > 0 ? length : 0] = '\0';
	return text;
}

/* "max", and a file that cannot be read, give @otherwise. */
static size_t read_number(const char *folder, const char *name,
			  size_t otherwise)
{
	char text[32], *end;
	size_t number =
		strtoull(read_text(folder, name, text, sizeof(text)), &end, 10);

	return end == text ? otherwise : number;
}

static size_t less_cgroup_spare(size_t limit)
{
	return excess(limit, limit / CGROUP_SPARE_DIVISOR + CGROUP_SPARE_BYTES);
}

/* In a container, the path may name folders above the mount: they are passed. */
static void find_cgroup(const struct cgroup_version *version, const char *path)
{
	size_t root = strlen(version->mount);
	char folder[FOLDER_BYTES];

	snprintf(folder, sizeof(folder), "%s%.*s", version->mount,
		 (int)strcspn(path, "\n"), path);
	for (char *cut = strchr(folder, '\0'); cut >= folder + root;
	     cut = strrchr(folder, '/')) {
		size_t limit;

		*cut = '\0';
		limit = less_cgroup_spare(
			read_number(folder, version->limit, SIZE_MAX));
		if (limit < most_bytes) {
			most_bytes = limit;
			cgroup = version;
			memcpy(cgroup_folder, folder, sizeof(folder));
		}
	}
}

static void apply_rlimit(int resource)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit))
		most_bytes = min_size(
			most_bytes,
			limit.rlim_cur - limit.rlim_cur / RLIMIT_SPARE_DIVISOR);
}

void limit_init(void)
{
	char text[TEXT_BYTES];
	struct sysinfo info;

	most_bytes = sysinfo(&info) ?
			     ADDRESS_MASK :
			     (info.totalram + info.totalswap) * info.mem_unit;
	read_text("/proc/self", "cgroup", text, sizeof(text));
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
		const char *line = strstr(text, versions[i].line);

		if (line)
			find_cgroup(&versions[i],
				    line + strlen(versions[i].line));
	}
	apply_rlimit(RLIMIT_AS);
	apply_rlimit(RLIMIT_DATA);
}

size_t limit_bytes(void)
{
	return most_bytes;
}

/* The page cache does not count: the kernel drops it before it kills. */
static size_t cgroup_room(void)
{
	size_t limit = less_cgroup_spare(
		read_number(cgroup_folder, cgroup->limit, SIZE_MAX));
	size_t usage = read_number(cgroup_folder, cgroup->usage, 0);
	char text[TEXT_BYTES];

	if (usage < limit / 2)
		return limit - usage;
	read_text(cgroup_folder, "memory.stat", text, sizeof(text));
	for (size_t i = 0; i < ARRAY_SIZE(cgroup->cache); i++) {
		const char *line = strstr(text, cgroup->cache[i]);

		if (line)
			usage = excess(usage,
				       strtoull(line + strlen(cgroup->cache[i]),
						NULL, 10));
	}
	return excess(limit, usage);
}

bool limit_admit(size_t bytes)
{
	size_t left = __atomic_load_n(&allowance, __ATOMIC_RELAXED);

	if (!cgroup)
		return true;
	while (left >= bytes) {
		if (__atomic_compare_exchange_n(&allowance, &left, left - bytes,
						false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED))
			return true;
	}
	left = cgroup_room();
	__atomic_store_n(&allowance, excess(left, bytes) / ALLOWANCE_DIVISOR,
			 __ATOMIC_RELAXED);
	return left >= bytes;
}
