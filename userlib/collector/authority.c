// SPDX-License-Identifier: MIT
#include "collector/authority.h"

#include "base/pool.h"

struct authority *authority_create(struct authority *parent, uint64_t rights,
				   const struct gca_io *io)
{
	struct authority *authority = pool_alloc(sizeof(*authority));
	struct gca_io inherited = parent ? parent->io : (struct gca_io){ 0 };

	if (!authority)
		return NULL;
	/* Relaxed: the caller has a reference already. */
	if (parent)
		__atomic_add_fetch(&parent->references, 1, __ATOMIC_RELAXED);
	if (!io)
		io = &inherited;
	*authority = (struct authority){
		.parent = parent,
		.rights = rights,
		.io = { io->open ? io->open : inherited.open,
			io->read ? io->read : inherited.read,
			io->write ? io->write : inherited.write,
			io->close ? io->close : inherited.close },
		.references = 1,
	};
	return authority;
}

/* Acquire and release: the last to drop it sees all earlier uses ended. */
void authority_drop(struct authority *authority)
{
	while (authority && !__atomic_sub_fetch(&authority->references, 1,
						__ATOMIC_ACQ_REL)) {
		struct authority *parent = authority->parent;

		pool_free(authority, sizeof(*authority));
		authority = parent;
	}
}

uint64_t authority_rights(const struct authority *authority)
{
	uint64_t rights = ALL_RIGHTS;

	for (; authority; authority = authority->parent)
		rights &= __atomic_load_n(&authority->rights, __ATOMIC_RELAXED);
	return rights;
}
