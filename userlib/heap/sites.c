// SPDX-License-Identifier: MIT
#include "heap/sites.h"

#include "base/pool.h"

/* Makes @index valid in an array whose indexes have 32 bits. */
static bool reserve(void *array, size_t *capacity, size_t index, size_t each)
{
	return index <= UINT32_MAX &&
	       pool_reserve(array, capacity, index, each);
}

static uint32_t add_node(struct sites *sites)
{
	if (!reserve(&sites->nodes, &sites->node_capacity,
		     sites->node_count + 1, sizeof(*sites->nodes)))
		return 0;
	return (uint32_t)++sites->node_count;
}

uint32_t sites_find(const struct sites *sites, uintptr_t site)
{
	const struct map_entry *entry = map_find(&sites->nodes_by_site, site);

	return entry ? (uint32_t)entry->value : 0;
}

uint32_t sites_get(struct sites *sites, uintptr_t site)
{
	struct map *map = &sites->nodes_by_site;
	uint32_t node = sites_find(sites, site);

	if (node || !map_grow(map, map->count + 1))
		return node;
	node = add_node(sites);
	if (node)
		map_insert(map, site, node);
	return node;
}

uint32_t sites_add_merge(struct sites *sites)
{
	uint32_t node = add_node(sites);

	if (node)
		sites->nodes[node].is_merge = true;
	return node;
}

static bool reserve_edges(struct sites *sites, size_t count)
{
	return reserve(&sites->edges, &sites->edge_capacity,
		       sites->edge_count + count, sizeof(*sites->edges));
}

static void add_edge(struct sites *sites, uint32_t from, uint32_t to,
		     enum edge_kind kind)
{
	sites->edges[++sites->edge_count] =
		(struct site_edge){ to, sites->nodes[from].first_edge, kind };
	sites->nodes[from].first_edge = (uint32_t)sites->edge_count;
}

bool sites_add_store(struct sites *sites, uint32_t holder, uint32_t stored)
{
	if (!reserve_edges(sites, 1))
		return false;
	add_edge(sites, holder, stored, EDGE_STORE);
	return true;
}

bool sites_add_input(struct sites *sites, uint32_t merge, uint32_t input)
{
	/* It brings no value of its own, and would wait for itself for ever. */
	if (merge == input)
		return true;
	if (!reserve_edges(sites, 2))
		return false;
	add_edge(sites, merge, input, EDGE_INPUT);
	add_edge(sites, input, merge, EDGE_FEED);
	sites->nodes[merge].inputs++;
	return true;
}

static void make_old(struct sites *sites, uint32_t index, uint32_t *to_spread)
{
	struct site_node *node = &sites->nodes[index];

	if (node->old || (node->dying && !node->declared))
		return;
	node->old = true;
	node->next_to_spread = *to_spread;
	*to_spread = index;
}

void sites_propagate(struct sites *sites)
{
	uint32_t to_spread = 0;

	for (size_t index = 1; index <= sites->node_count; index++) {
		struct site_node *node = &sites->nodes[index];

		node->old = false;
		node->young_inputs = node->inputs;
		if (node->declared || node->learned)
			make_old(sites, (uint32_t)index, &to_spread);
	}
	while (to_spread) {
		const struct site_node *node = &sites->nodes[to_spread];

		to_spread = node->next_to_spread;
		for (uint32_t index = node->first_edge; index;
		     index = sites->edges[index].next) {
			const struct site_edge *edge = &sites->edges[index];

			if (edge->kind != EDGE_FEED ||
			    !--sites->nodes[edge->to].young_inputs)
				make_old(sites, edge->to, &to_spread);
		}
	}
}

void sites_destroy(struct sites *sites)
{
	map_destroy(&sites->nodes_by_site);
	pool_free(sites->nodes, sites->node_capacity * sizeof(*sites->nodes));
	pool_free(sites->edges, sites->edge_capacity * sizeof(*sites->edges));
}
