// SPDX-License-Identifier: GPL-2.0
/*
 * After V8's splay benchmark: a splay tree of steady size whose nodes come and
 * go at random, each with a payload of small objects. Nearly all that is
 * allocated outlives the nursery, and old nodes are relinked all the time.
 */
#include <string.h>

#include "../workload.h"

enum { NODES = 8000, REPLACEMENTS = 300000, PAYLOAD_DEPTH = 5 };
enum { LEAF_NUMBERS = 10, LEAF_TEXT = 40 };

/* Holds two payloads; or, as a leaf, an array of numbers and a text. */
struct payload {
	void *first, *second;
};

struct node {
	struct node *child[2];
	struct payload *payload;
	uint64_t key;
};

GCA_TYPE(payload_type, struct payload, first, second);
GCA_TYPE(node_type, struct node, child, payload);

static struct payload *make_payload(int depth, uint64_t key)
{
	struct payload *payload = NEW(payload_type);
	uint32_t *numbers;

	if (depth) {
		payload->first = make_payload(depth - 1, key);
		payload->second = make_payload(depth - 1, key);
		return payload;
	}
	numbers = NEW_BYTES(LEAF_NUMBERS * sizeof(*numbers));
	for (uint32_t i = 0; i < LEAF_NUMBERS; i++)
		numbers[i] = (uint32_t)key + i;
	payload->first = numbers;
	payload->second = memset(NEW_BYTES(LEAF_TEXT), (uint8_t)key, LEAF_TEXT);
	return payload;
}

static void check_payload(const struct payload *payload, int depth,
			  uint64_t key)
{
	if (depth) {
		check_payload(payload->first, depth - 1, key);
		check_payload(payload->second, depth - 1, key);
	} else {
		CHECK(*(const uint32_t *)payload->first == (uint32_t)key);
		CHECK(*(const uint8_t *)payload->second == (uint8_t)key);
	}
}

static void discard_payload(struct payload *payload, int depth)
{
	if (depth) {
		discard_payload(payload->first, depth - 1);
		discard_payload(payload->second, depth - 1);
	} else {
		discard(payload->first);
		discard(payload->second);
	}
	discard(payload);
}

/* Brings @key, or a neighbour of it, to the root. */
static struct node *splay(struct node *root, uint64_t key)
{
	struct node *passed[2] = { NULL, NULL };
	struct node **tail[2] = { &passed[0], &passed[1] };

	while (key != root->key) {
		int way = key > root->key;
		struct node *next = root->child[way];

		if (next && key != next->key && (key > next->key) == way) {
			root->child[way] = next->child[!way];
			next->child[!way] = root;
			root = next;
			next = root->child[way];
		}
		if (!next)
			break;
		*tail[!way] = root;
		tail[!way] = &root->child[way];
		root = next;
	}
	for (int side = 0; side < 2; side++) {
		*tail[side] = root->child[side];
		root->child[side] = passed[side];
	}
	return root;
}

static struct node *insert(struct node *root, uint64_t key)
{
	struct node *node = NEW(node_type);

	node->key = key;
	node->payload = make_payload(PAYLOAD_DEPTH, key);
	if (root) {
		int way;

		root = splay(root, key);
		way = key > root->key;
		node->child[way] = root->child[way];
		node->child[!way] = root;
		root->child[way] = NULL;
	}
	return node;
}

/* Removes a neighbour of @key. */
static struct node *remove_near(struct node *root, uint64_t key)
{
	struct node *dead = splay(root, key);

	root = dead->child[1];
	if (dead->child[0]) {
		root = splay(dead->child[0], dead->key);
		root->child[1] = dead->child[1];
	}
	if (EXPLICIT_FREES)
		discard_payload(dead->payload, PAYLOAD_DEPTH);
	discard(dead);
	return root;
}

/* Counts the nodes in order. @last is the greatest key so far. */
static size_t check_tree(const struct node *node, uint64_t *last, uint64_t *sum)
{
	size_t count = 0;

	for (; node; node = node->child[1]) {
		count += check_tree(node->child[0], last, sum) + 1;
		CHECK(node->key > *last);
		check_payload(node->payload, PAYLOAD_DEPTH, node->key);
		*last = node->key;
		*sum += node->key;
	}
	return count;
}

uint64_t workload_run(void)
{
	size_t nodes = scaled(NODES), steps = nodes + scaled(REPLACEMENTS);
	struct node *root = NULL;
	uint64_t last = 0, sum = 0;

	for (size_t i = 0; i < steps; i++) {
		root = insert(root, scramble(2 * i));
		if (i >= nodes)
			root = remove_near(root, scramble(2 * i + 1));
	}
	CHECK(check_tree(root, &last, &sum) == nodes);
	return sum;
}
