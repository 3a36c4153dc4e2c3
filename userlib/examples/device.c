// SPDX-License-Identifier: MIT
/* Uses /dev/gcarena without the library: track writes, move a page, free it. */
#include <err.h>
#include <fcntl.h>
#include <linux/gcarena.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define PAGES 64

static int device;

static void run(unsigned long command, const void *entry)
{
	struct gcarena_batch batch = {
		.size = sizeof(batch),
		.entries = (uintptr_t)entry,
		.count = 1,
	};

	if (ioctl(device, command, &batch))
		err(1, "ioctl %#lx", command);
}

static void print_written(const char *when, struct gcarena_range range)
{
	uint64_t written = 0;
	struct gcarena_harvest harvest = {
		.start = range.start,
		.length = range.length,
		.bitmap = (uintptr_t)&written,
	};

	run(GCARENA_HARVEST, &harvest);
	printf("written %s:", when);
	for (int page = 0; page < PAGES; page++)
		if (written >> page & 1)
			printf(" %d", page);
	puts(written ? "" : " none");
}

int main(void)
{
	struct gcarena_info info = { .size = sizeof(info) };
	struct gcarena_compact move = { .operation = GCARENA_COMPACT_MOVE };
	struct gcarena_range all;
	size_t page;
	char *memory;

	device = open(GCARENA_DEVICE, O_RDWR | O_CLOEXEC);
	if (device < 0 || ioctl(device, GCARENA_INFO, &info))
		err(1, GCARENA_DEVICE);
	page = info.page_size;

	/* The extra page is the guard. */
	memory = mmap(NULL, (PAGES + 1) * page, PROT_READ | PROT_WRITE,
		      MAP_SHARED, device, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");
	all.start = (uintptr_t)memory;
	all.length = PAGES * page;
	run(GCARENA_COMMIT, &all);

	memory[3 * page] = 1;
	memcpy(memory + 40 * page, "hello", sizeof("hello"));
	print_written("at first", all);
	print_written("since", all);

	move.from = all.start + 40 * page;
	move.to = all.start;
	move.length = page;
	run(GCARENA_COMPACT, &move);
	printf("page 0 after the move: \"%s\"\n", memory);

	run(GCARENA_RELEASE, &all);
	printf("page 0 after the release: \"%s\"\n", memory);
	return 0;
}
