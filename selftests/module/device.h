/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The device, for tests. A helper that returns no error exits on one, which
 * fails the test: so does a missing device.
 */
#ifndef DEVICE_H
#define DEVICE_H

#include <linux/gcarena.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PAGE ((size_t)4096)
/* The pages of one page table, where the module's work is cut into steps. */
#define CHUNK ((size_t)512)

/* A page of arena memory, so that pointer arithmetic counts pages. */
struct page {
	uint64_t word[PAGE / sizeof(uint64_t)];
};

struct outcome {
	int error;
	uint64_t done;
};

int device(void);
struct gcarena_info info(void);
/* Maps @count pages and a guard, in place of whatever is there. */
void map_at(struct page *pages, size_t count);
/* The same in a free place, @skew pages past the start of a chunk. */
struct page *map_skewed(size_t count, size_t skew);
struct page *map(size_t count);
struct page *map_committed(size_t count);
void unmap(struct page *pages, size_t count);

struct gcarena_range range_of(const struct page *pages, size_t count);
struct gcarena_harvest harvest_of(const struct page *pages, size_t count,
				  void *bitmap);
struct gcarena_compact move_of(const struct page *to, const struct page *from,
			       size_t count);
/* @mask has GCARENA_MESH_MASK_WORDS words. */
struct gcarena_compact mesh_of(const struct page *to, const struct page *from,
			       const uint64_t *mask);
struct outcome batch(unsigned long command, uint32_t flags, const void *entries,
		     uint32_t count);

struct outcome try_commit(struct page *pages, size_t count);
struct outcome try_move(struct page *to, struct page *from, size_t count);
/* Bit n of @live stands for the victim's word n; its later words are dead. */
struct outcome try_mesh(struct page *to, struct page *from, uint64_t live);
void commit(struct page *pages, size_t count);
void release(struct page *pages, size_t count);
void move(struct page *to, struct page *from, size_t count);
void mesh(struct page *to, struct page *from, uint64_t live);
void harvest(struct page *pages, size_t count, uint32_t flags, void *bitmap);
/* The written pages as text, such as "3 40-42". Valid until the next call. */
const char *take_written(struct page *pages, size_t count);
const char *peek_written(struct page *pages, size_t count);
/* Harvests often enough for the module to find untouched memory idle. */
void let_cool(struct page *pages, size_t count);

/* Accesses that the compiler neither drops nor reorders. */
void store(struct page *page, uint64_t value);
uint64_t load(const struct page *page);
/* Writes word @index as a debugger or a device does: through GUP. */
void store_remotely(struct page *page, size_t index, uint64_t value);
bool bit(const uint64_t *bitmap, size_t index);

/* Makes the kernel hold @page, as I/O does, until the result is closed. */
int hold(struct page *page);
/* The physical page behind @page, which this reads first. */
uint64_t frame_of(const struct page *page);
long minor_faults(void);
/* Forks a child that dies with the caller. */
pid_t spawn(void);
/* The child's exit status, or minus the signal that killed it. */
int reap(pid_t child);
/* The same, for a child that stores to @page. */
int store_in_child(struct page *page);
/* Orders two processes: await() returns once the other has called post(). */
struct baton {
	int ends[2];
};

struct baton baton(void);
void post(struct baton baton);
void await(struct baton baton);

/* Exits unless @condition holds. Unlike ASSERT, it works in a child. */
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
void require(bool holds, const char *text, const char *file, int line);

#endif /* DEVICE_H */
