// SPDX-License-Identifier: GPL-2.0
/* The tables that hold pins, identities and finalizers, when they are crowded. */
#include "harness.h"

/* As many as fit in a table of 2^21 entries. Scaled, they fill a smaller one. */
enum { CROWD = 1398000, SPARSENESS = 4 };

/* If moved entries piled up in one part of the table, this would take minutes. */
TEST(most_entries_of_a_full_table_move)
{
	const size_t count = scaled(CROWD);
	void **objects;

	start(GCA_ROOTS_EXACT, NULL);
	objects = gca_new_pointers(arena, count * SPARSENESS);
	ASSERT_EQ(0, gca_pin(arena, objects));
	for (size_t i = 0; i < count * SPARSENESS; i++)
		objects[i] = gca_new_bytes(arena, 1);
	collect(arena, GCA_FULL);
	for (size_t i = 0; i < count * SPARSENESS; i++) {
		if (i % SPARSENESS)
			objects[i] = NULL;
		else
			REQUIRE(gca_identity(arena, objects[i]));
	}
	/* A full collection would make room for as many again. */
	collect(arena, GCA_MINOR);
	set_deadline(DEADLOCK_SECONDS);
	collect(arena, GCA_COMPACT);
	ASSERT_GT(stats(arena).bytes_compacted, count * WORD);
	for (size_t i = 0; i < count; i += 100)
		ASSERT_EQ(i + 1, gca_identity(arena, objects[i * SPARSENESS]));
}

TEST_HARNESS_MAIN
