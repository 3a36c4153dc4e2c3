// SPDX-License-Identifier: MIT
/*
 * Each page that is sparse, counting its partners, joins the fullest of a fixed
 * number of open groups that it fits. So the time is linear, and a group keeps
 * taking pages until hardly any would fit.
 */
#include "heap/mesh.h"

#include "backend/backend.h"
#include "base/pool.h"
#include "heap/sweep.h"

/* More of them pack tighter, and make each page slower to place. */
#define OPEN_GROUPS 256

struct group {
	struct block *leader; /* NULL: none */
	size_t members, objects;
	bool exempt;
	uint64_t slots[SLOT_SET_WORDS];
};

struct mesher {
	struct heap *heap;
	struct group open[OPEN_GROUPS];
	size_t count;
	struct gcarena_compact meshes[BACKEND_BATCH];
	uint64_t live_words[BACKEND_BATCH][GCARENA_MESH_MASK_WORDS];
};

static struct block *next_partner(struct block *block)
{
	return block_is_meshed(block) ? block->next : block;
}

static void count_alias(struct heap *heap, int change)
{
	heap->alias_pages += (size_t)change;
	heap->used_pages -= (size_t)change;
	heap->resident_pages -= (size_t)change;
}

void mesh_leave(struct heap *heap, struct block *block)
{
	struct block *before = block;

	while (before->next != block)
		before = before->next;
	if (before == block)
		return;
	before->next = block->next;
	count_alias(heap, -1);
}

static void join(struct heap *heap, struct block *block, struct block *leader)
{
	if (block_is_meshed(block))
		mesh_leave(heap, block);
	else
		heap->bytes_meshed += PAGE_BYTES;
	block->next = next_partner(leader);
	leader->next = block;
	bitmap_set(block_chunk(block)->meshed, block->page);
	bitmap_set(block_chunk(leader)->meshed, leader->page);
	count_alias(heap, 1);
}

/* A page that the kernel refuses stays as it was, and costs its group some slots. */
static void flush(struct mesher *mesher)
{
	struct heap *heap = mesher->heap;

	for (size_t next = 0; next < mesher->count; next++) {
		size_t end = next + backend->mesh(&mesher->meshes[next],
						  mesher->count - next);

		for (; next < end; next++)
			join(heap, page_of(heap, mesher->meshes[next].from),
			     page_of(heap, mesher->meshes[next].to));
	}
	mesher->count = 0;
}

static void request(struct mesher *mesher, const struct block *victim,
		    const struct block *leader)
{
	uint64_t *live_words = mesher->live_words[mesher->count];
	size_t words = victim->slot_size / WORD_BYTES;
	struct run slots = { 0, 0 };

	bitmap_fill(live_words, 0, PAGE_BYTES / WORD_BYTES, false);
	while (bitmap_next_run(victim->marked, victim->slot_count, &slots))
		bitmap_fill(live_words, slots.first * words,
			    run_length(slots) * words, true);
	mesher->meshes[mesher->count++] = (struct gcarena_compact){
		.operation = GCARENA_COMPACT_MESH,
		.from = block_start(victim),
		.to = block_start(leader),
		.length = PAGE_BYTES,
		.data = (uintptr_t)live_words,
	};
	if (mesher->count == BACKEND_BATCH)
		flush(mesher);
}

static void add_member(struct group *group, const struct block *block)
{
	for (size_t word = 0; word < SLOT_SET_WORDS; word++)
		group->slots[word] |= block->marked[word];
	group->objects += block->old_count;
	group->members++;
}

/* A block and its partners. None of them is a candidate again. */
static struct group gather(struct block *leader)
{
	struct group group = { .leader = leader };
	struct block *member = leader;

	do {
		/* A young block has objects that its marks do not show. */
		group.exempt |= member->passed || member->action != ACTION_NONE;
		member->passed = true;
		add_member(&group, member);
		member = next_partner(member);
	} while (member != leader);
	return group;
}

static bool fits(const struct block *block, const struct group *open)
{
	uint64_t overlap = 0;

	for (size_t word = 0; word < SLOT_SET_WORDS; word++)
		overlap |= block->marked[word] & open->slots[word];
	return !overlap && open->leader && open->leader->space == block->space;
}

static bool place(struct mesher *mesher, const struct block *block)
{
	struct group *best = NULL;

	for (struct group *open = mesher->open;
	     open < mesher->open + OPEN_GROUPS; open++) {
		if (fits(block, open) &&
		    (!best || open->objects > best->objects))
			best = open;
	}
	if (!best)
		return false;
	add_member(best, block);
	request(mesher, block, best->leader);
	return true;
}

static size_t bytes_in(const struct group *group)
{
	return group->leader ? group->objects * group->leader->slot_size :
			       SIZE_MAX;
}

static void open_group(struct mesher *mesher, struct group group)
{
	struct group *fullest = mesher->open;

	for (struct group *open = mesher->open;
	     open < mesher->open + OPEN_GROUPS; open++) {
		if (bytes_in(open) > bytes_in(fullest))
			fullest = open;
	}
	*fullest = group;
}

/* Places the members one by one. Those that fit nowhere become an open group. */
static void disperse(struct mesher *mesher, const struct group *group)
{
	struct block *member = group->leader, *left = NULL;

	for (size_t i = 0; i < group->members; i++) {
		/* Once placed, a member may move to another ring. */
		struct block *next = next_partner(member);

		if (!place(mesher, member))
			left = member;
		member = next;
	}
	if (!left)
		return;
	/* The slots of those that were placed are free only if that has worked. */
	if (group->members > 1)
		flush(mesher);
	open_group(mesher, gather(left));
}

void mesh_exempt(struct heap *heap, uintptr_t address)
{
	struct object object;

	if (slot_find(heap, address, &object))
		object.block->passed = true;
}

static void mesh_chunk(struct mesher *mesher, struct chunk *chunk)
{
	chunk_for_each_block(chunk, block) {
		struct group group;

		if (block->passed || !block->space->cluster_bytes)
			continue;
		group = gather(block);
		if (!group.exempt &&
		    share_below(group.objects, block->slot_count, SPARSE_BELOW))
			disperse(mesher, &group);
	}
}

void heap_mesh(struct heap *heap)
{
	struct mesher *mesher = pool_alloc(sizeof(*mesher));

	if (mesher) {
		mesher->heap = heap;
		heap_for_each_chunk(heap, chunk)
			mesh_chunk(mesher, chunk);
		flush(mesher);
		pool_free(mesher, sizeof(*mesher));
	}
	/* The rings have taken the links of the lists of holes. */
	heap_withdraw_holes(heap);
	heap_for_each_chunk(heap, chunk) {
		chunk_for_each_block(chunk, block) {
			block->passed = false;
			heap_offer_holes(heap, block);
		}
	}
}

void mesh_release(struct heap *heap, struct chunk *chunk, uint64_t *freed)
{
	uint64_t pages[PAGE_SET_WORDS];
	struct run run = { 0, 0 };

	for (size_t word = 0; word < PAGE_SET_WORDS; word++)
		pages[word] = freed[word] & chunk->meshed[word];
	while (bitmap_next_run(pages, CHUNK_PAGES, &run)) {
		struct gcarena_range range = { chunk_page_address(chunk,
								  run.first),
					       run_length(run) * PAGE_BYTES };

		if (backend->release(&range, 1)) {
			bitmap_fill(freed, run.first, run_length(run), false);
			continue;
		}
		bitmap_fill(chunk->meshed, run.first, run_length(run), false);
		bitmap_fill(chunk->resident, run.first, run_length(run), false);
		heap->resident_pages -= run_length(run);
	}
}
