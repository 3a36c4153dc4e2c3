// SPDX-License-Identifier: GPL-2.0
#include "shadow.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* One word for each word of a mask is in use; the others stay zero. */
#define WORDS GCARENA_MESH_MASK_WORDS
#define WORD_AT(word) ((word)*65)
#define MOST_MESHES 12

struct frame {
	uint64_t word[WORDS];
	unsigned int aliases;
};

struct run {
	struct page *pages;
	struct slot *slots;
	size_t count;
};

size_t below(struct slice *slice, size_t limit)
{
	return rand_r(&slice->seed) % limit;
}

/* Half start among a few pages, so that calls meet and meshes grow. */
static struct run run_of(struct slice *slice, size_t count)
{
	size_t mapping = below(slice, MAPPINGS);
	size_t first = below(slice, SLICE_PAGES - count + 1);

	if (below(slice, 2))
		first %= 24;
	return (struct run){ slice->pages[mapping] + first,
			     slice->slots[mapping] + first, count };
}

/* Mostly short, so that memory stays sparse and chunks come and go. */
static struct run random_run(struct slice *slice, size_t long_one_in)
{
	size_t most = below(slice, long_one_in) ? 8 : SLICE_PAGES;

	return run_of(slice, 1 + below(slice, most));
}

static struct frame *back(struct slice *slice, struct slot *slot)
{
	if (!slot->frame) {
		slot->frame = calloc(1, sizeof(*slot->frame));
		REQUIRE(slot->frame);
		slot->frame->aliases = 1;
		slice->frames++;
	}
	return slot->frame;
}

static void empty(struct slice *slice, struct slot *slot)
{
	if (slot->frame && !--slot->frame->aliases) {
		free(slot->frame);
		slice->frames--;
	}
	*slot = (struct slot){};
}

static void do_store(struct slice *slice)
{
	struct run run = run_of(slice, 1);
	size_t word = below(slice, WORDS);

	if (below(slice, 3))
		run.pages->word[WORD_AT(word)] = slice->seed;
	else
		store_remotely(run.pages, WORD_AT(word), slice->seed);
	back(slice, run.slots)->word[word] = slice->seed;
	run.slots->dirty = true;
}

static void check_page(const struct page *page, const struct frame *frame)
{
	for (size_t word = 0; word < WORDS; word++)
		REQUIRE(page->word[WORD_AT(word)] == frame->word[word]);
}

static void do_load(struct slice *slice)
{
	struct run run = run_of(slice, 1 + below(slice, 8));

	for (size_t i = 0; i < run.count; i++)
		check_page(run.pages + i, back(slice, run.slots + i));
}

static void do_commit(struct slice *slice)
{
	struct run run = random_run(slice, 60);

	commit(run.pages, run.count);
	for (size_t i = 0; i < run.count; i++)
		back(slice, run.slots + i);
}

static void do_release(struct slice *slice)
{
	struct run run = random_run(slice, 40);

	release(run.pages, run.count);
	for (size_t i = 0; i < run.count; i++)
		empty(slice, run.slots + i);
}

static void do_zap(struct slice *slice)
{
	struct run run = random_run(slice, 10);

	REQUIRE(!madvise(run.pages, run.count * PAGE, MADV_DONTNEED));
}

static void move_run(struct slice *slice, struct run from, bool held)
{
	struct run to = run_of(slice, from.count);
	struct outcome outcome = try_move(to.pages, from.pages, from.count);

	if (from.pages < to.pages + to.count &&
	    to.pages < from.pages + from.count)
		REQUIRE(outcome.error == EINVAL && !outcome.done);
	else if (outcome.error == EBUSY)
		REQUIRE(held || from.slots[outcome.done].meshed);
	else
		REQUIRE(!outcome.error && outcome.done == from.count);
	for (size_t i = 0; i < outcome.done; i++) {
		empty(slice, to.slots + i);
		to.slots[i] = from.slots[i];
		from.slots[i] = (struct slot){};
	}
}

static void do_move(struct slice *slice)
{
	move_run(slice, random_run(slice, 15), false);
}

/* The move is refused, unless a fork has made the page read-only. */
static void do_held_move(struct slice *slice)
{
	struct run run = run_of(slice, 1);
	int pipe = hold(run.pages);
	struct page contents;

	back(slice, run.slots);
	move_run(slice, run, true);
	/* Closing would not do: another thread's child may have the pipe. */
	REQUIRE(read(pipe, &contents, PAGE) == PAGE);
	close(pipe);
}

static void note_mesh(struct slice *slice, struct slot *to, struct slot *from,
		      const uint64_t *mask)
{
	struct frame *frame = back(slice, to);
	bool dirty = from->dirty;

	for (size_t word = 0; word < WORDS; word++)
		if (bit(mask, WORD_AT(word)))
			frame->word[word] =
				from->frame ? from->frame->word[word] : 0;
	frame->aliases++;
	empty(slice, from);
	*from = (struct slot){ frame, dirty, .meshed = true };
	to->meshed = true;
}

static void do_mesh(struct slice *slice)
{
	size_t count = 1 + below(slice, MOST_MESHES);
	struct run victims = run_of(slice, 2 * count);
	struct gcarena_compact entries[MOST_MESHES];
	struct slot *from[MOST_MESHES], *to[MOST_MESHES];
	uint64_t masks[MOST_MESHES][WORDS];
	struct outcome outcome;

	for (size_t i = 0; i < count; i++) {
		size_t victim = below(slice, victims.count);
		struct run survivor;

		do
			survivor = run_of(slice, 1);
		while (survivor.pages == victims.pages + victim);
		for (size_t word = 0; word < WORDS; word++)
			masks[i][word] = below(slice, RAND_MAX) * 0x100000001;
		from[i] = victims.slots + victim;
		to[i] = survivor.slots;
		entries[i] = mesh_of(survivor.pages, victims.pages + victim,
				     masks[i]);
	}
	outcome = batch(GCARENA_COMPACT, 0, entries, count);
	for (size_t i = 0; i < count && i < outcome.done; i++)
		note_mesh(slice, to[i], from[i], masks[i]);
	if (outcome.done >= count)
		REQUIRE(!outcome.error && outcome.done == count);
	else
		REQUIRE(outcome.error == EBUSY && (from[outcome.done]->meshed ||
						   to[outcome.done]->meshed));
}

/* A good entry and then a spoilt one. The shadow does not change. */
static void do_invalid(struct slice *slice)
{
	static const uint64_t mask[WORDS] = { UINT64_MAX };
	struct page *pages = run_of(slice, 2).pages;
	struct gcarena_range ranges[] = { range_of(pages, 2),
					  range_of(pages, 2) };
	struct gcarena_compact entries[] = { move_of(pages, pages + 1, 1),
					     mesh_of(pages, pages + 1, mask) };
	/* Off a page boundary, or out of user space. */
	bool unaligned = below(slice, 2);
	uint64_t flip =
		1UL << (unaligned ? below(slice, 12) : 57 + below(slice, 7));
	struct outcome outcome;

	ranges[1].start ^= flip;
	entries[1].to ^= flip;
	if (below(slice, 2))
		outcome = batch(GCARENA_COMPACT, 0, entries, 2);
	else
		outcome = batch(below(slice, 2) ? GCARENA_COMMIT :
						  GCARENA_RELEASE,
				0, ranges, 2);
	REQUIRE(outcome.error == (unaligned ? EINVAL : ENXIO) && !outcome.done);
}

static void check_dirt(struct run run, uint32_t flags)
{
	uint64_t bitmap[SLICE_PAGES / 64 + 1];

	harvest(run.pages, run.count, flags, bitmap);
	for (size_t i = 0; i < run.count; i++) {
		struct slot *slot = run.slots + i;

		REQUIRE(bit(bitmap, i) ? slot->dirty || slot->meshed :
					 !slot->dirty);
		slot->dirty &= flags == GCARENA_HARVEST_KEEP;
	}
}

static void do_harvest(struct slice *slice)
{
	struct run run = random_run(slice, 2);

	check_dirt(run, below(slice, 3) ? GCARENA_HARVEST_KEEP : 0);
}

void slice_step(struct slice *slice)
{
	static void (*const operations[])(struct slice *) = {
		do_store,   do_store,	do_store,   do_store,
		do_load,    do_load,	do_commit,  do_release,
		do_zap,	    do_move,	do_mesh,    do_invalid,
		do_harvest, do_harvest, do_harvest, do_held_move,
	};

	operations[below(slice, sizeof(operations) / sizeof(*operations))](
		slice);
}

void slice_check(struct slice *slice)
{
	for (int mapping = 0; mapping < MAPPINGS; mapping++) {
		struct run all = { slice->pages[mapping], slice->slots[mapping],
				   SLICE_PAGES };

		check_dirt(all, 0);
		for (size_t i = 0; i < all.count; i++)
			if (all.slots[i].frame)
				check_page(all.pages + i, all.slots[i].frame);
	}
}

void slice_reset(struct slice *slice)
{
	for (int mapping = 0; mapping < MAPPINGS; mapping++)
		release(slice->pages[mapping], SLICE_PAGES);
	memset(slice->slots, 0, sizeof(slice->slots));
	slice->frames = 0;
}
