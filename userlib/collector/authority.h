/* SPDX-License-Identifier: MIT */
/* An arena's rights and I/O functions. Its descendants share them, and keep them. */
#ifndef COLLECTOR_AUTHORITY_H
#define COLLECTOR_AUTHORITY_H

#include <gcarena.h>

#include "base/base.h"

#define ALL_RIGHTS (~GCA_MAY_NOTHING)

struct authority {
	struct authority *parent;
	uint64_t rights; /* relaxed: they only shrink, in the program's order */
	struct gca_io io; /* NULL: the default */
	size_t references;
};

/* Both run in a critical section, or parked. @parent and @io may be NULL. */
struct authority *authority_create(struct authority *parent, uint64_t rights,
				   const struct gca_io *io);
void authority_drop(struct authority *authority);

/* Those that it and all its ancestors have. */
uint64_t authority_rights(const struct authority *authority);

#endif
