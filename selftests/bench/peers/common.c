// SPDX-License-Identifier: GPL-2.0
/* The part of the gcarena API that is the same on every peer. */
#include <gcarena.h>

static const struct gca_field no_fields[] = { { 0 } };
static const struct gca_field one_pointer[] = { { .kind = GCA_FIELD_VALUE },
						{ 0 } };

const gca_type gca_pointers = { .size = sizeof(void *), .fields = one_pointer };
const gca_type gca_bytes = { .size = 1, .fields = no_fields };

/* No peer moves objects, so an address is an identity while its object lives. */
uint64_t gca_identity(gca_arena *arena, const void *pointer)
{
	(void)arena;
	return (uintptr_t)pointer;
}

void *gca_blocking(void *(*call)(void *), void *argument)
{
	return call(argument);
}
