// SPDX-License-Identifier: GPL-2.0
/* Helpers that make arenas and objects. */
#include <stdlib.h>
#include <string.h>

#include "helpers.h"

/* Dead nodes for each sparse one. */
enum { SPARSENESS = 15 };

gca_arena *arena;
void *root[ROOT_COUNT];

const struct boxing unboxed = { 0 };

const struct boxing low_tags = {
	.encoding.low_tags = 1 << 3 | 1 << 7,
	.pointer_bits = 3,
	.impostor_bits = 0,
};

/* Bit 47 is set, as it is no part of the address. */
const struct boxing nan_boxed = {
	.encoding.box_min = 0xfffc000000000000,
	.encoding.box_max = 0xfffdffffffffffff,
	.pointer_bits = 0xfffd800000000000,
	.impostor_bits = 0xfffe000000000000,
};

const struct boxing tagged_nan_boxed = {
	.encoding = { 1 << 1, 0x7ff9000000000000, 0x7ff9ffffffffffff },
	.pointer_bits = 0x7ff9000000000001,
	.impostor_bits = 0x7ff9000000000002,
};

gca_arena *create_arena(enum gca_roots roots, const struct gca_options *options)
{
	const char *wanted = getenv("GCARENA_BACKEND");
	gca_arena *heap = gca_arena_create(roots, options);

	REQUIRE(heap);
	REQUIRE(!wanted || backend_is(heap, wanted));
	return heap;
}

void start(enum gca_roots roots, const struct gca_options *options)
{
	arena = create_arena(roots, options);
	if (roots == GCA_ROOTS_EXACT)
		REQUIRE(!gca_root_add(arena, root, ROOT_COUNT));
}

void enable_check(void)
{
	REQUIRE(!setenv("GCARENA_CHECK", "1", 1));
}

struct gca_stats stats(gca_arena *heap)
{
	struct gca_stats figures;

	gca_stats_read(heap, &figures);
	return figures;
}

uint64_t collections(gca_arena *heap)
{
	struct gca_stats figures = stats(heap);

	return figures.minor_collections + figures.full_collections;
}

bool backend_is(gca_arena *heap, const char *name)
{
	return !strcmp(stats(heap).backend, name);
}

void collect(gca_arena *heap, enum gca_collection kind)
{
	REQUIRE(!gca_collect(heap, kind));
}

uint64_t live_bytes(gca_arena *heap)
{
	collect(heap, GCA_FULL);
	return stats(heap).live_bytes;
}

void churn(gca_arena *heap, size_t bytes)
{
	for (size_t done = 0; done < bytes; done += NODE)
		new_node(heap, UINT64_MAX);
}

void shake(gca_arena *heap)
{
	for (int kind = GCA_MINOR; kind <= GCA_COMPACT; kind++) {
		collect(heap, kind);
		churn(heap, KIB(128));
	}
}

struct node *new_node(gca_arena *heap, uint64_t key)
{
	struct node *node = gca_new(heap, &node_type);

	REQUIRE(node);
	REQUIRE(!node->next && !node->item && !node->key && !node->seal);
	node->key = key;
	node->seal = scramble(key);
	return node;
}

struct node *new_sparse_node(gca_arena *heap, uint64_t key)
{
	churn(heap, SPARSENESS * NODE);
	return new_node(heap, key);
}

bool node_is(const struct node *node, uint64_t key)
{
	return node && node->key == key && node->seal == scramble(key);
}

void build_list(gca_arena *heap, void **slot, size_t length, uint64_t key)
{
	*slot = NULL;
	while (length--) {
		struct node *node = new_node(heap, key + length);

		node->next = *slot;
		*slot = node;
	}
}

bool list_is(const struct node *node, size_t length, uint64_t key)
{
	for (size_t i = 0; i < length; i++, node = node->next)
		if (!node_is(node, key + i))
			return false;
	return !node;
}

void scatter_roots(void)
{
	for (size_t i = 0; i < ROOT_COUNT; i++)
		root[i] = new_sparse_node(arena, i);
}

void **snapshot(void *const *slots, size_t count)
{
	return memcpy(outside(count * WORD), slots, count * WORD);
}

size_t count_changed(void *const *slots, void *const *before, size_t count)
{
	size_t changed = 0;

	for (size_t i = 0; i < count; i++)
		changed += slots[i] != before[i];
	return changed;
}

void store_node(void **slot, size_t index)
{
	struct node *node = new_node(arena, index);
	void **array = *slot;

	array[index] = node;
}

void **new_old_table(size_t pages)
{
	root[0] = gca_new_pointers(arena, pages * PAGE_WORDS);
	REQUIRE(root[0] && !gca_pin(arena, root[0]));
	memset(root[0], 0, pages * PAGE);
	collect(arena, GCA_FULL);
	collect(arena, GCA_MINOR);
	return root[0];
}

/* Each copy crosses the border of two pages. */
void check_route(void (*copy)(void *to, const void *from, size_t size))
{
	void **table = new_old_table(8);

	for (size_t round = 0; round < 6; round++) {
		void **target = table + (1 + round % 3) * PAGE_WORDS - 100;

		for (size_t i = 0; i < ROOT_COUNT; i++)
			root[i] = new_node(arena, round + i);
		copy(target, root, sizeof(root));
		memset(root, 0, sizeof(root));
		collect(arena, GCA_MINOR);
		churn(arena, KIB(128));
		for (size_t i = 0; i < ROOT_COUNT; i++)
			REQUIRE(node_is(target[i], round + i));
		collect(arena, GCA_MINOR);
	}
}

void copy_plainly(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
}

NOINLINE size_t hoard(size_t size, size_t most)
{
	size_t count;

	for (count = 0; count < most / size; count++) {
		void **object;

		errno = 0;
		object = gca_new_pointers(arena, size / WORD);
		if (!object) {
			REQUIRE(errno == ENOMEM);
			break;
		}
		object[0] = root[count % ROOT_COUNT];
		root[count % ROOT_COUNT] = object;
	}
	return count * size;
}

NOINLINE size_t count_chained(void)
{
	size_t count = 0;

	for (size_t i = 0; i < ROOT_COUNT; i++)
		for (void **link = root[i]; link; link = *link)
			count++;
	return count;
}

void drop_roots(void)
{
	memset(root, 0, sizeof(root));
	scrub_stack();
}
