/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of zones, compartments and wrappers share. */
#ifndef SELFTESTS_LIBRARY_ZONING_H
#define SELFTESTS_LIBRARY_ZONING_H

#include "harness.h"

/* A second arena beside @arena, and its roots. */
static gca_arena *other;
static void **other_root;

/* clang-format off */

STATELESS_FIXTURE(pair) { enum gca_roots first, second; bool checked; };
FIXTURE_VARIANT_ADD(pair, exact) { GCA_ROOTS_EXACT, GCA_ROOTS_EXACT, false };
FIXTURE_VARIANT_ADD(pair, automatic) { GCA_ROOTS_AUTO, GCA_ROOTS_AUTO, false };
FIXTURE_VARIANT_ADD(pair, mixed) { GCA_ROOTS_AUTO, GCA_ROOTS_EXACT, false };
FIXTURE_VARIANT_ADD(pair, mixed_checked) { GCA_ROOTS_EXACT, GCA_ROOTS_AUTO, true };
FIXTURE_VARIANT_ADD(pair, checked) { GCA_ROOTS_EXACT, GCA_ROOTS_EXACT, true };

/* clang-format on */

static inline void start_other(enum gca_roots roots,
			       const struct gca_options *options)
{
	other = create_arena(roots, options);
	other_root = outside(ROOT_COUNT * WORD);
	REQUIRE(!gca_root_add(other, other_root, ROOT_COUNT));
}

FIXTURE_SETUP(pair)
{
	if (variant->checked)
		enable_check();
	start(variant->first, NULL);
	start_other(variant->second, NULL);
}

static inline void *wrap(gca_arena *heap, void *object)
{
	void *wrapped = gca_wrap(heap, object);

	REQUIRE(wrapped);
	return wrapped;
}

/* Wraps @target and stores it in the node that *@slot holds. */
static inline void link_to(void **slot, void *target)
{
	void *wrapped = wrap(gca_arena_of(*slot), target);

	((struct node *)*slot)->item = wrapped;
}

static inline struct node *linked(const void *node)
{
	return gca_unwrap(((const struct node *)node)->item);
}

static inline void collect_both(void)
{
	REQUIRE(!gca_collect_together((gca_arena *[]){ arena, other }, 2));
}

static inline gca_compartment *enter_new(gca_arena *heap)
{
	gca_compartment *compartment = gca_compartment_create(heap);

	REQUIRE(compartment && gca_compartment_enter(compartment));
	return compartment;
}

#endif /* SELFTESTS_LIBRARY_ZONING_H */
