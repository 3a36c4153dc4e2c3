/* SPDX-License-Identifier: GPL-2.0 */
/* A fixture that crosses root modes, value encodings and GCARENA_CHECK. */
#ifndef SELFTESTS_LIBRARY_VARIANTS_H
#define SELFTESTS_LIBRARY_VARIANTS_H

#include "harness.h"

/* Under automatic roots, stale words may keep this many objects alive. */
enum { STALE_OBJECTS = 16 };
/* GCARENA_CHECK walks the whole heap again and again. */
enum { CHECKED_SHRINK = 16 };

/* clang-format off */
STATELESS_FIXTURE(each) {
	enum gca_roots roots;
	const struct boxing *boxing;
	bool checked;
};

FIXTURE_VARIANT_ADD(each, automatic) { GCA_ROOTS_AUTO, &unboxed, false };
FIXTURE_VARIANT_ADD(each, automatic_checked) { GCA_ROOTS_AUTO, &low_tags, true };
FIXTURE_VARIANT_ADD(each, exact) { GCA_ROOTS_EXACT, &nan_boxed, false };
FIXTURE_VARIANT_ADD(each, exact_checked) { GCA_ROOTS_EXACT, &unboxed, true };
/* clang-format on */

static FIXTURE_VARIANT(each) chosen = { GCA_ROOTS_EXACT, &unboxed, false };

/* Replaces the arena, for a test that needs other options. */
static inline void start_chosen(struct gca_options options)
{
	options.encoding = chosen.boxing->encoding;
	start(chosen.roots, &options);
}

FIXTURE_SETUP(each)
{
	chosen = *variant;
	if (chosen.checked)
		enable_check();
	start_chosen((struct gca_options){ 0 });
}

static inline size_t sized(size_t count)
{
	return chosen.checked ? count / CHECKED_SHRINK : scaled(count);
}

static inline void *box(void *object)
{
	REQUIRE(object);
	return (char *)object + chosen.boxing->pointer_bits;
}

static inline void *unbox(void *value)
{
	return value ? (char *)value - chosen.boxing->pointer_bits : NULL;
}

/* Whether @dead objects are all of the @dropped, but for what stale words keep. */
static inline bool all_died(size_t dead, size_t dropped)
{
	return dropped - dead <=
	       (chosen.roots == GCA_ROOTS_AUTO ? STALE_OBJECTS : 0);
}

static inline void collect_afresh(enum gca_collection kind)
{
	scrub_stack();
	collect(arena, kind);
}

#endif /* SELFTESTS_LIBRARY_VARIANTS_H */
