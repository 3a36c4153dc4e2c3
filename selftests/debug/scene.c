// SPDX-License-Identifier: GPL-2.0
#include "scene.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define OTHER_USER 54321

struct mapping used, fresh;

static uint64_t pages_before;
static struct baton ended;
static pid_t relative;

static struct shadow *shadow_at(size_t index)
{
	return &(index < PAGES ? &used : &fresh)->shadows[index % PAGES];
}

static bool are_aliases(const struct shadow *one, const struct shadow *other)
{
	return one != other && one->mesh && one->mesh == other->mesh;
}

void update_aliases(const struct shadow *shadow)
{
	for (size_t i = 0; i < 2 * PAGES; i++)
		if (are_aliases(shadow, shadow_at(i)))
			shadow_at(i)->contents = shadow->contents;
}

void note_mesh(struct shadow *survivor, struct shadow *victim)
{
	static unsigned int meshes;

	for (size_t word = 0; LIVE >> word; word++)
		if (LIVE >> word & 1)
			survivor->contents.word[word] =
				victim->contents.word[word];
	if (!survivor->mesh)
		survivor->mesh = ++meshes;
	victim->mesh = survivor->mesh;
	update_aliases(survivor);
}

void scribble(struct mapping *mapping, size_t page)
{
	static uint64_t serial;
	struct shadow *shadow = &mapping->shadows[page];

	for (size_t i = 0; i < PAGE / sizeof(uint64_t); i++)
		shadow->contents.word[i] = ++serial;
	shadow->dirty = true;
	mapping->pages[page] = shadow->contents;
	update_aliases(shadow);
}

void verify(const struct mapping *mapping)
{
	uint64_t bitmap;

	harvest(mapping->pages, PAGES, GCARENA_HARVEST_KEEP, &bitmap);
	for (size_t page = 0; page < PAGES; page++) {
		const struct shadow *shadow = &mapping->shadows[page];

		REQUIRE(bit(&bitmap, page) == shadow->dirty);
		REQUIRE(!memcmp(mapping->pages + page, &shadow->contents,
				PAGE));
	}
}

static struct page *map_across_chunks(void)
{
	return map_skewed(PAGES, CHUNK - PAGES / 2);
}

static void start_relative(void)
{
	ended = baton();
	relative = spawn();
	if (relative)
		return;
	await(ended);
	verify(&used);
	_exit(0);
}

static void add_alias(size_t survivor, size_t victim)
{
	mesh(used.pages + survivor, used.pages + victim, LIVE);
	note_mesh(used.shadows + survivor, used.shadows + victim);
}

/* Four aliases fill a mesh's first array, so that a fifth has to allocate. */
static void add_meshes(void)
{
	add_alias(CLEAN, PATTERN + DIRTY);
	add_alias(CLEAN, 2 * PATTERN + CLEAN);
	add_alias(CLEAN, 3 * PATTERN + UNMAPPED_DIRTY);
	add_alias(DIRTY, 2 * PATTERN + DIRTY);
}

void set_scene(unsigned int flags)
{
	pages_before = info().total_pages;
	used.pages = map_across_chunks();
	for (size_t first = 0; first < PAGES; first += PATTERN) {
		for (size_t page = first; page < first + HOLE; page++)
			scribble(&used, page);
		harvest(used.pages + first + CLEAN, 1, 0, NULL);
		used.shadows[first + CLEAN].dirty = false;
		REQUIRE(!madvise(used.pages + first + UNMAPPED_DIRTY, PAGE,
				 MADV_DONTNEED));
	}
	if (flags & MESHED)
		add_meshes();
	if (flags & SHARED)
		start_relative();
	if (flags & TWO_USERS)
		REQUIRE(!setresuid(OTHER_USER, -1, -1));
	fresh.pages = map_across_chunks();
}

/* A write must still be seen, and must not reach the relative. */
static void exercise(struct mapping *mapping)
{
	verify(mapping);
	harvest(mapping->pages, PAGES, 0, NULL);
	for (size_t page = 0; page < PAGES; page++)
		scribble(mapping, page);
	verify(mapping);
}

static size_t count_distinct_pages(void)
{
	size_t count = 0;

	for (size_t i = 0; i < 2 * PAGES; i++) {
		size_t first = 0;

		while (first < i &&
		       !are_aliases(shadow_at(first), shadow_at(i)))
			first++;
		count += first == i;
	}
	return count;
}

void end_scene(void)
{
	exercise(&used);
	exercise(&fresh);
	if (relative) {
		post(ended);
		REQUIRE(!reap(relative));
	}
	REQUIRE(info().total_pages == pages_before + count_distinct_pages());
}
