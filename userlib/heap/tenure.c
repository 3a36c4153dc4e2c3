// SPDX-License-Identifier: MIT
#include "heap/tenure.h"

#include <string.h>

#include "base/settings.h"

/* A site that allocates less between two collections is not judged by them. */
#define LEAST_TO_JUDGE (16 * KIB)
/* And it takes this much to become old by its own showing. */
#define LEAST_TO_LEARN (256 * KIB)
/* Survival, in sixteenths. */
#define OLD_FROM 15
#define DYING_BELOW 13
/* Collections in a row that make a site old; twice as many after each relapse. */
#define FIRST_STREAK 2
#define MAX_RELAPSES 6

/* Probes grow rarer while they change nothing, down to one in this many. */
#define MAX_PROBE_INTERVAL 16

/* Of one block for each old site, and each collection. */
#define SAMPLED_BYTES KIB
#define MAX_LEARNED_EDGES 16

static void tenure_block(struct heap *heap, struct chunk *chunk,
			 struct block *block)
{
	const uint64_t *allocated = block_allocated(block);

	heap->tenure.bytes += (bitmap_count(allocated, MAX_SLOTS) -
			       bitmap_count(block->marked, MAX_SLOTS)) *
			      block->slot_size;
	memcpy(block->marked, allocated, sizeof(block->marked));
	block->action = ACTION_NONE;
	if (chunk->kind == CHUNK_POINTERS) {
		bitmap_fill(chunk->dirty, block->page,
			    block->space->block_pages, true);
		chunk->has_dirty = true;
	}
}

void tenure_young_blocks(struct heap *heap, bool requested)
{
	struct tenure *tenure = &heap->tenure;
	bool probing;

	if (!tenure->has_blocks)
		return;
	probing = requested || !tenure->until_probe--;
	if (probing) {
		tenure->interval =
			clamp_size(2 * tenure->interval, 1, MAX_PROBE_INTERVAL);
		tenure->until_probe = tenure->interval;
	}
	heap_for_each_chunk(heap, chunk) {
		if (!chunk->has_young || chunk->huge)
			continue;
		chunk->spared = true;
		chunk_for_each_block_in(chunk, chunk->young, block) {
			if (block->action == ACTION_TENURE && probing)
				block->action = ACTION_MARK;
			if (block->action == ACTION_TENURE)
				tenure_block(heap, chunk, block);
			else
				chunk->spared = false;
		}
	}
}

void tenure_suspend(struct heap *heap, bool suspended)
{
	struct sites *sites = &heap->sites;

	heap->tenure.suspended = suspended;
	if (!suspended || !heap->tenure.has_learned)
		return;
	for (size_t index = 1; index <= sites->node_count; index++)
		sites->nodes[index].learned = false;
	heap->tenure.has_learned = false;
	tenure_apply(heap);
}

/* Returns whether that may change which sites are old. */
static bool judge(struct site_node *node, bool may_learn)
{
	const struct site_node before = *node;

	node->young_bytes = 0;
	node->surviving_bytes = 0;
	if (before.young_bytes < LEAST_TO_JUDGE)
		return false;
	if (share_below(before.surviving_bytes, before.young_bytes,
			DYING_BELOW)) {
		node->relapses += node->learned &&
				  node->relapses < MAX_RELAPSES;
		node->dying = true;
		node->learned = false;
		node->streak = 0;
		return before.old && !before.declared;
	}
	if (share_below(before.surviving_bytes, before.young_bytes, OLD_FROM)) {
		node->streak = 0;
		return false;
	}
	node->streak += node->streak < UINT8_MAX;
	if (node->streak < FIRST_STREAK << node->relapses)
		return false;
	node->dying = false;
	node->learned |= may_learn && before.young_bytes >= LEAST_TO_LEARN;
	return node->learned != before.learned || before.dying;
}

struct sampling {
	struct heap *heap;
	uint32_t holder;
	bool changed;
};

static bool has_store(const struct sites *sites, uint32_t holder,
		      uint32_t stored)
{
	uint32_t edge = sites->nodes[holder].first_edge;

	/* Those that were learned are the latest, unless declarations have followed. */
	for (size_t seen = 0; edge && seen < MAX_LEARNED_EDGES; seen++) {
		if (sites->edges[edge].to == stored)
			return true;
		edge = sites->edges[edge].next;
	}
	return holder == stored;
}

static void learn_edge(struct sampling *sampling, const struct space *target)
{
	struct sites *sites = &sampling->heap->sites;
	uint32_t holder = sampling->holder;
	uint32_t stored = sites_get(sites, target->layout->site);

	if (!stored ||
	    sites->nodes[holder].edges_learned == MAX_LEARNED_EDGES ||
	    has_store(sites, holder, stored) ||
	    !sites_add_store(sites, holder, stored))
		return;
	sites->nodes[holder].edges_learned++;
	sampling->changed = true;
}

static void sample_field(void *context, const struct record *record,
			 const struct field *field, uintptr_t at, word_t *first,
			 word_t *end)
{
	struct sampling *sampling = context;
	struct object target;
	uintptr_t address;

	(void)record;
	(void)at;
	for (; first < end && field->kind != GCA_FIELD_WEAK; first++) {
		if (field_address(&sampling->heap->encoding, field->kind,
				  *first, &address) &&
		    object_find(sampling->heap, address, &target))
			learn_edge(sampling, target.block->space);
	}
}

static void sample_block(struct sampling *sampling, const struct block *block)
{
	size_t size = block->slot_size, sampled = 0;

	for (size_t slot = 0;
	     slot < block->slot_count && sampled < SAMPLED_BYTES; slot++) {
		uintptr_t start = block_start(block) + slot * size;

		if (!bitmap_test(block->marked, slot))
			continue;
		layout_walk(block->space->layout, start, size, start,
			    start + size, sample_field, sampling);
		sampled += size;
	}
}

static void count_survivors(struct sites *sites, const struct space *space)
{
	size_t young_bytes = space->young_objects * space->slot_size;
	uint32_t node = young_bytes >= LEAST_TO_JUDGE ?
				sites_get(sites, space->layout->site) :
				sites_find(sites, space->layout->site);

	if (node) {
		sites->nodes[node].young_bytes += young_bytes;
		sites->nodes[node].surviving_bytes +=
			space->survivors * space->slot_size;
	}
}

void tenure_learn(struct heap *heap, struct space *spaces)
{
	struct sampling sampling = { .heap = heap };
	struct sites *sites = &heap->sites;

	if (!heap->tenure.learns || !settings.learn)
		return;
	for (const struct space *space = spaces; space;
	     space = space->next_active)
		count_survivors(sites, space);
	for (const struct space *space = spaces; space;
	     space = space->next_active) {
		struct site_node *node;

		sampling.holder = sites_find(sites, space->layout->site);
		if (!sampling.holder)
			continue;
		node = &sites->nodes[sampling.holder];
		sampling.changed |= judge(node, !heap->tenure.suspended);
		heap->tenure.has_learned |= node->learned;
		if (space->sample && (node->old || node->learned))
			sample_block(&sampling, space->sample);
	}
	if (sampling.changed)
		tenure_apply(heap);
}

void tenure_apply(struct heap *heap)
{
	sites_propagate(&heap->sites);
	heap_for_each_space(heap, space)
		space_follow_site(space, heap);
	heap->tenure.interval = 1;
	heap->tenure.until_probe = 1;
}
