/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mesh is one page behind several slots of one process, its aliases. The mesh
 * holds the page on their behalf, and lasts until the last of them leaves.
 */
#ifndef GCARENA_ALIAS_H
#define GCARENA_ALIAS_H

#include "region.h"

struct gca_alias {
	struct gca_chunk *chunk;
	unsigned int slot;
};

/**
 * struct gca_mesh - guarded by the lock of its process
 * @account: pays for the page, whichever regions the aliases lie in
 * @key: the futex key of every alias
 * @twin: the copy in a child; meaningful only while that child is being forked
 * @twin_process: the id of that child
 * @lock: also taken to change what follows, so that ->dirty_folio() can read it
 * @count: the aliases
 * @capacity: room for them
 * @aliases: in no order
 * @rcu: defers freeing, for ->dirty_folio()
 */
struct gca_mesh {
	struct gca_account *account;
	pgoff_t key;
	struct gca_mesh *twin;
	u64 twin_process;
	spinlock_t lock; /* see above */
	unsigned int count;
	unsigned int capacity;
	struct gca_alias *aliases;
	struct rcu_head rcu;
};

#define gca_for_each_alias(alias, mesh) \
	for ((alias) = (mesh)->aliases; \
	     (alias) < (mesh)->aliases + (mesh)->count; (alias)++)

/* The mesh that @slot is an alias of, or NULL. */
static inline struct gca_mesh *gca_slot_mesh(const struct gca_chunk *chunk,
					     unsigned int slot)
{
	return chunk->meshes ? chunk->meshes[slot] : NULL;
}

static inline struct gca_account *
gca_slot_account(const struct gca_chunk *chunk, unsigned int slot)
{
	const struct gca_mesh *mesh = gca_slot_mesh(chunk, slot);

	return mesh ? mesh->account : chunk->region->account;
}

struct gca_mesh *gca_mesh_create(struct gca_account *account, pgoff_t key,
				 unsigned int capacity, gfp_t gfp);
void gca_mesh_free(struct gca_mesh *mesh);
int gca_mesh_make_room(struct gca_mesh *mesh, gfp_t gfp);
void gca_mesh_mark_dirty(struct gca_mesh *mesh);
int gca_alias_prepare(struct gca_chunk *chunk, gfp_t gfp);
void gca_alias_join(struct gca_mesh *mesh, struct gca_chunk *chunk,
		    unsigned int slot);
void gca_alias_move(struct gca_alias from, struct gca_alias to);
void gca_slot_let_go(struct gca_chunk *chunk, unsigned int slot);

#endif /* GCARENA_ALIAS_H */
