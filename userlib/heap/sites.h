/* SPDX-License-Identifier: MIT */
/*
 * Which allocation sites are old. The nodes are sites and merges. An old node
 * makes old all that is stored in it, and an old merge its inputs; a merge is old
 * once all its inputs are. Used under the heap's lock.
 */
#ifndef HEAP_SITES_H
#define HEAP_SITES_H

#include "base/map.h"

enum edge_kind {
	EDGE_STORE, /* from a holder to what is stored in it */
	EDGE_INPUT, /* from a merge to an input */
	EDGE_FEED /* and back */
};

/* Nodes and edges are linked by index, and zero is none. */
struct site_edge {
	uint32_t to, next;
	enum edge_kind kind;
};

struct site_node {
	uint32_t first_edge;
	uint32_t inputs, young_inputs;
	uint32_t next_to_spread;
	bool is_merge;
	bool declared, learned; /* to be old */
	bool dying; /* so that only its own declaration makes it old */
	bool old;
	/* What tenure.c learns from. */
	uint8_t streak, relapses, edges_learned;
	size_t young_bytes, surviving_bytes;
};

/* All zero is an empty graph. */
struct sites {
	struct map nodes_by_site;
	struct site_node *nodes;
	struct site_edge *edges;
	size_t node_count, node_capacity;
	size_t edge_count, edge_capacity;
};

static inline bool sites_has(const struct sites *sites, uint32_t node)
{
	return node && node <= sites->node_count;
}

uint32_t sites_find(const struct sites *sites, uintptr_t site);

/* These four fail only for want of memory, and then change nothing. */
uint32_t sites_get(struct sites *sites, uintptr_t site);
uint32_t sites_add_merge(struct sites *sites);
bool sites_add_store(struct sites *sites, uint32_t holder, uint32_t stored);
bool sites_add_input(struct sites *sites, uint32_t merge, uint32_t input);

/* Decides anew which nodes are old. It needs no memory. */
void sites_propagate(struct sites *sites);

void sites_destroy(struct sites *sites);

#endif
