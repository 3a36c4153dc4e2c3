// SPDX-License-Identifier: GPL-2.0
/* Keeping track of which slots are aliases of which mesh. */
#include <linux/slab.h>

#include "gcarena.h"

/* Has no alias yet, and so no page. */
struct gca_mesh *gca_mesh_create(struct gca_account *account, pgoff_t key,
				 unsigned int capacity, gfp_t gfp)
{
	struct gca_mesh *mesh = kzalloc(sizeof(*mesh), gfp);

	if (!mesh)
		return NULL;
	mesh->aliases = kmalloc_array(capacity, sizeof(*mesh->aliases), gfp);
	if (!mesh->aliases) {
		kfree(mesh);
		return NULL;
	}
	mesh->capacity = capacity;
	mesh->key = key;
	mesh->account = account;
	gca_account_hold(account);
	spin_lock_init(&mesh->lock);
	return mesh;
}

/* It has no alias, so a late gca_mesh_mark_dirty() does not read the array. */
void gca_mesh_free(struct gca_mesh *mesh)
{
	gca_account_put(mesh->account);
	kfree(mesh->aliases);
	kfree_rcu(mesh, rcu);
}

/* For one more alias. */
int gca_mesh_make_room(struct gca_mesh *mesh, gfp_t gfp)
{
	struct gca_alias *aliases;

	if (mesh->count == GCARENA_MESH_MAX_ALIASES)
		return -EMLINK;
	if (mesh->count < mesh->capacity)
		return 0;
	aliases = kmalloc_array(2 * mesh->capacity, sizeof(*aliases), gfp);
	if (!aliases)
		return -ENOMEM;
	memcpy(aliases, mesh->aliases, mesh->count * sizeof(*aliases));

	spin_lock_irq(&mesh->lock);
	swap(mesh->aliases, aliases);
	mesh->capacity *= 2;
	spin_unlock_irq(&mesh->lock);
	kfree(aliases);
	return 0;
}

/* RCU will do in place of the process's lock. */
void gca_mesh_mark_dirty(struct gca_mesh *mesh)
{
	const struct gca_alias *alias;
	unsigned long flags;

	spin_lock_irqsave(&mesh->lock, flags);
	gca_for_each_alias(alias, mesh)
		gca_dirty_mark(alias->chunk, alias->slot);
	spin_unlock_irqrestore(&mesh->lock, flags);
}

/* Lets the slots of @chunk become aliases. */
int gca_alias_prepare(struct gca_chunk *chunk, gfp_t gfp)
{
	if (!chunk->meshes)
		chunk->meshes = (struct gca_mesh **)get_zeroed_page(gfp);
	return chunk->meshes ? 0 : -ENOMEM;
}

/* The mesh has room, and @slot has its page. */
void gca_alias_join(struct gca_mesh *mesh, struct gca_chunk *chunk,
		    unsigned int slot)
{
	chunk->meshes[slot] = mesh;
	spin_lock_irq(&mesh->lock);
	mesh->aliases[mesh->count++] = (struct gca_alias){ chunk, slot };
	spin_unlock_irq(&mesh->lock);
}

/* Puts @replacement in the place of @old, or the last alias if that is NULL. */
static void replace(struct gca_alias old, const struct gca_alias *replacement)
{
	struct gca_mesh *mesh = old.chunk->meshes[old.slot];
	struct gca_alias *alias = mesh->aliases;

	while (alias->chunk != old.chunk || alias->slot != old.slot)
		alias++;
	old.chunk->meshes[old.slot] = NULL;
	spin_lock_irq(&mesh->lock);
	*alias = replacement ? *replacement : mesh->aliases[--mesh->count];
	spin_unlock_irq(&mesh->lock);
}

void gca_alias_move(struct gca_alias from, struct gca_alias to)
{
	to.chunk->meshes[to.slot] = from.chunk->meshes[from.slot];
	replace(from, &to);
}

/* Ends an unmapped slot's part in its mesh, or else its hold on its page. */
void gca_slot_let_go(struct gca_chunk *chunk, unsigned int slot)
{
	struct gca_account *account = gca_slot_account(chunk, slot);
	struct gca_mesh *mesh = gca_slot_mesh(chunk, slot);

	if (mesh) {
		replace((struct gca_alias){ chunk, slot }, NULL);
		if (mesh->count)
			return;
	}
	gca_pages_put(account, chunk->pages + slot, 1);
	if (mesh)
		gca_mesh_free(mesh);
}
