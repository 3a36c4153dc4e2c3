// SPDX-License-Identifier: GPL-2.0
#include "device.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

void require(bool holds, const char *text, const char *file, int line)
{
	if (!holds)
		errx(1, "%s:%d: not true: %s (errno %d)", file, line, text,
		     errno);
}

int device(void)
{
	static int descriptor = -1;

	if (descriptor < 0)
		descriptor = open(GCARENA_DEVICE, O_RDWR | O_CLOEXEC);
	if (descriptor < 0)
		err(1, GCARENA_DEVICE);
	return descriptor;
}

struct gcarena_info info(void)
{
	struct gcarena_info result = { .size = sizeof(result) };

	REQUIRE(!ioctl(device(), GCARENA_INFO, &result));
	return result;
}

void map_at(struct page *pages, size_t count)
{
	REQUIRE(mmap(pages, (count + 1) * PAGE, PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_FIXED, device(), 0) == pages);
}

struct page *map_skewed(size_t count, size_t skew)
{
	struct page *pages = mmap(NULL, (count + skew + 2 * CHUNK) * PAGE,
				  PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
				  0);

	REQUIRE(pages != MAP_FAILED);
	pages += CHUNK - (uintptr_t)pages / PAGE % CHUNK + skew;
	map_at(pages, count);
	return pages;
}

struct page *map(size_t count)
{
	return map_skewed(count, 0);
}

struct page *map_committed(size_t count)
{
	struct page *pages = map(count);

	commit(pages, count);
	return pages;
}

void unmap(struct page *pages, size_t count)
{
	REQUIRE(!munmap(pages, (count + 1) * PAGE));
}

struct gcarena_range range_of(const struct page *pages, size_t count)
{
	return (struct gcarena_range){ (uintptr_t)pages, count * PAGE };
}

struct gcarena_harvest harvest_of(const struct page *pages, size_t count,
				  void *bitmap)
{
	return (struct gcarena_harvest){ (uintptr_t)pages, count * PAGE,
					 (uintptr_t)bitmap };
}

struct gcarena_compact move_of(const struct page *to, const struct page *from,
			       size_t count)
{
	return (struct gcarena_compact){ .operation = GCARENA_COMPACT_MOVE,
					 .from = (uintptr_t)from,
					 .to = (uintptr_t)to,
					 .length = count * PAGE };
}

struct gcarena_compact mesh_of(const struct page *to, const struct page *from,
			       const uint64_t *mask)
{
	struct gcarena_compact entry = move_of(to, from, 1);

	entry.operation = GCARENA_COMPACT_MESH;
	entry.data = (uintptr_t)mask;
	return entry;
}

struct outcome batch(unsigned long command, uint32_t flags, const void *entries,
		     uint32_t count)
{
	struct gcarena_batch argument = { .size = sizeof(argument),
					  .flags = flags,
					  .entries = (uintptr_t)entries,
					  .count = count,
					  .done = UINT64_MAX };
	int error = ioctl(device(), command, &argument) ? errno : 0;

	return (struct outcome){ error, argument.done };
}

static void require_all(struct outcome outcome, size_t count)
{
	REQUIRE(!outcome.error);
	REQUIRE(outcome.done == count);
}

struct outcome try_commit(struct page *pages, size_t count)
{
	struct gcarena_range entry = range_of(pages, count);

	return batch(GCARENA_COMMIT, 0, &entry, 1);
}

struct outcome try_move(struct page *to, struct page *from, size_t count)
{
	struct gcarena_compact entry = move_of(to, from, count);

	return batch(GCARENA_COMPACT, 0, &entry, 1);
}

struct outcome try_mesh(struct page *to, struct page *from, uint64_t live)
{
	const uint64_t mask[GCARENA_MESH_MASK_WORDS] = { live };
	struct gcarena_compact entry = mesh_of(to, from, mask);

	return batch(GCARENA_COMPACT, 0, &entry, 1);
}

void commit(struct page *pages, size_t count)
{
	require_all(try_commit(pages, count), count);
}

void release(struct page *pages, size_t count)
{
	struct gcarena_range entry = range_of(pages, count);

	require_all(batch(GCARENA_RELEASE, 0, &entry, 1), count);
}

void move(struct page *to, struct page *from, size_t count)
{
	require_all(try_move(to, from, count), count);
}

void mesh(struct page *to, struct page *from, uint64_t live)
{
	require_all(try_mesh(to, from, live), 1);
}

void harvest(struct page *pages, size_t count, uint32_t flags, void *bitmap)
{
	struct gcarena_harvest entry = harvest_of(pages, count, bitmap);

	require_all(batch(GCARENA_HARVEST, flags, &entry, 1), count);
}

static const char *describe_written(struct page *pages, size_t count,
				    uint32_t flags)
{
	static char *text;
	uint64_t *bitmap = calloc(count / 64 + 2, sizeof(*bitmap));
	const char *separator = "";
	size_t length;
	FILE *out;

	free(text);
	out = open_memstream(&text, &length);
	REQUIRE(bitmap && out);
	harvest(pages, count, flags, bitmap);
	for (size_t page = 0; page < count; page++) {
		size_t first = page;

		if (!bit(bitmap, page))
			continue;
		while (bit(bitmap, page + 1))
			page++;
		fprintf(out, "%s%zu", separator, first);
		if (page > first)
			fprintf(out, "-%zu", page);
		separator = " ";
	}
	fclose(out);
	free(bitmap);
	return text;
}

const char *take_written(struct page *pages, size_t count)
{
	return describe_written(pages, count, 0);
}

const char *peek_written(struct page *pages, size_t count)
{
	return describe_written(pages, count, GCARENA_HARVEST_KEEP);
}

void let_cool(struct page *pages, size_t count)
{
	for (int round = 0; round < 3; round++) {
		harvest(pages, count, GCARENA_HARVEST_KEEP, NULL);
		usleep(20 * 1000);
	}
}

/* Sequentially consistent, so that tests of races can reason in program order. */
void store(struct page *page, uint64_t value)
{
	__atomic_store_n(&page->word[0], value, __ATOMIC_SEQ_CST);
}

uint64_t load(const struct page *page)
{
	return __atomic_load_n(&page->word[0], __ATOMIC_SEQ_CST);
}

void store_remotely(struct page *page, size_t index, uint64_t value)
{
	struct iovec from = { &value, sizeof(value) };
	struct iovec to = { &page->word[index], sizeof(value) };

	REQUIRE(process_vm_writev(getpid(), &from, 1, &to, 1, 0) ==
		sizeof(value));
}

bool bit(const uint64_t *bitmap, size_t index)
{
	return bitmap[index / 64] >> index % 64 & 1;
}

int hold(struct page *page)
{
	struct iovec data = { page, PAGE };
	int ends[2];

	REQUIRE(!pipe(ends));
	REQUIRE(vmsplice(ends[1], &data, 1, 0) == PAGE);
	close(ends[1]);
	return ends[0];
}

uint64_t frame_of(const struct page *page)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry = 0;

	load(page);
	REQUIRE(pread(pagemap, &entry, sizeof(entry),
		      (uintptr_t)page / PAGE * sizeof(entry)) == sizeof(entry));
	close(pagemap);
	entry &= (1UL << 55) - 1;
	REQUIRE(entry);
	return entry;
}

long minor_faults(void)
{
	struct rusage usage;

	REQUIRE(!getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_minflt;
}

pid_t spawn(void)
{
	pid_t child = fork();

	REQUIRE(child >= 0);
	if (!child)
		REQUIRE(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	return child;
}

int reap(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int store_in_child(struct page *page)
{
	pid_t child = spawn();

	if (!child) {
		store(page, UINT64_MAX);
		_exit(0);
	}
	return reap(child);
}

struct baton baton(void)
{
	struct baton result;

	REQUIRE(!pipe(result.ends));
	return result;
}

void post(struct baton baton)
{
	REQUIRE(write(baton.ends[1], "", 1) == 1);
}

void await(struct baton baton)
{
	char byte;

	REQUIRE(read(baton.ends[0], &byte, 1) == 1);
}
