// SPDX-License-Identifier: MIT
/* Naming allocation sites, and declaring what is stored where. */
#include <string.h>

#include "api/result.h"
#include "base/pool.h"
#include "collector/arena.h"
#include "heap/tenure.h"

struct named_site {
	gca_type type;
	struct gca_type_cache cache;
	char name[56];
};

const gca_type *gca_site_create(const gca_type *type, const char *name)
{
	struct named_site *site;

	if (!type || !type->cache)
		return fail(EINVAL);
	critical_enter();
	site = pool_alloc(sizeof(*site));
	critical_leave();
	if (!site)
		return fail(ENOMEM);
	site->type = *type;
	site->type.cache = &site->cache;
	if (name)
		site->type.name = memcpy(site->name, name,
					 strnlen(name, sizeof(site->name) - 1));
	return &site->type;
}

/* Without a @site, it adds a merge. */
static gca_node get_node(gca_arena *arena, const gca_type *site)
{
	gca_node node;

	arena_lock(arena);
	node = site ? sites_get(&arena->heap.sites, (uintptr_t)site->cache) :
		      sites_add_merge(&arena->heap.sites);
	arena_unlock(arena);
	result_of(node ? 0 : ENOMEM);
	return node;
}

gca_node gca_site_node(gca_arena *arena, const gca_type *site)
{
	return arena && site && site->cache ? get_node(arena, site) :
					      (gca_node)(uintptr_t)fail(EINVAL);
}

gca_node gca_merge_node(gca_arena *arena)
{
	return arena ? get_node(arena, NULL) :
		       (gca_node)(uintptr_t)fail(EINVAL);
}

/* Returns a result that is not negative, or minus an errno. */
typedef int node_action(struct sites *sites, gca_node first, gca_node second);

static int with_nodes(gca_arena *arena, node_action *action, gca_node first,
		      gca_node second)
{
	int result = -EINVAL;

	if (!arena)
		return result_of(EINVAL);
	arena_lock(arena);
	if (sites_has(&arena->heap.sites, first) &&
	    sites_has(&arena->heap.sites, second))
		result = action(&arena->heap.sites, first, second);
	arena_unlock(arena);
	return result < 0 ? result_of(-result) : result;
}

static int declare_old(struct sites *sites, gca_node node, gca_node unused)
{
	(void)unused;
	sites->nodes[node].declared = true;
	return 0;
}

static int declare_store(struct sites *sites, gca_node holder, gca_node stored)
{
	return sites_add_store(sites, holder, stored) ? 0 : -ENOMEM;
}

static int declare_input(struct sites *sites, gca_node merge, gca_node input)
{
	if (!sites->nodes[merge].is_merge)
		return -EINVAL;
	return sites_add_input(sites, merge, input) ? 0 : -ENOMEM;
}

static int is_old(struct sites *sites, gca_node node, gca_node unused)
{
	(void)unused;
	return sites->nodes[node].old;
}

int gca_declare_old(gca_arena *arena, gca_node node)
{
	return with_nodes(arena, declare_old, node, node);
}

int gca_declare_store(gca_arena *arena, gca_node holder, gca_node stored)
{
	return with_nodes(arena, declare_store, holder, stored);
}

int gca_declare_input(gca_arena *arena, gca_node merge, gca_node input)
{
	return with_nodes(arena, declare_input, merge, input);
}

int gca_node_is_old(gca_arena *arena, gca_node node)
{
	return with_nodes(arena, is_old, node, node);
}

int gca_propagate(gca_arena *arena)
{
	if (!arena)
		return result_of(EINVAL);
	arena_lock(arena);
	tenure_apply(&arena->heap);
	arena_unlock(arena);
	return 0;
}
