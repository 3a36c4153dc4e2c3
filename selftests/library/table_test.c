// SPDX-License-Identifier: GPL-2.0
/* The handle table shrinks and compacts, and every handle still leads home. */
#include "harness.h"
#include "ledger.h"

#define SEGMENT ((size_t)GCA_SEGMENT_RESOURCES)

static size_t segments_for(size_t entries)
{
	return entries / SEGMENT + 1;
}

/* Leaves a list in root[0] whose few entries lie all over the table. */
static size_t make_sparse_table(size_t segments)
{
	size_t kept;

	add_owners(&root[0], segments * SEGMENT);
	collect(arena, GCA_FULL);
	kept = thin_out(&root[0], 50);
	scrub_stack();
	return kept;
}

static void require_all_released_once(void)
{
	gca_arena_destroy(arena);
	REQUIRE(count_released() == count_opened());
}

TEST_F(modes, a_million_handles_shrink_to_the_live_ones)
{
	const size_t count = scaled(1000000);
	size_t kept;

	add_owners(&root[0], count);
	ASSERT_EQ(segments_for(count), stats(arena).resource_segments);
	kept = thin_out(&root[0], 100);
	scrub_stack();
	for (int i = 0; i < 3; i++)
		collect(arena, GCA_FULL);
	ASSERT_LE(stats(arena).resource_segments, 2 * segments_for(kept));
	ASSERT_EQ(kept, count_owners(root[0]));
	ASSERT_LE(count - count_released(),
		  kept + stale_allowance(variant->roots));
	require_all_released_once();
}

TEST_F(exact, low_segments_fill_first_and_empty_ones_go_back)
{
	add_owners(&root[0], 2 * SEGMENT - 1);
	add_owners(&root[1], 2 * SEGMENT);
	add_owners(&root[2], 2 * SEGMENT);
	ASSERT_EQ(6, stats(arena).resource_segments);
	for (struct owner *owner = root[0]; owner; owner = owner->next)
		owner->handle = owner->number % 4 ? owner->handle : 0;
	root[2] = NULL;
	collect(arena, GCA_FULL);
	add_owners(&root[2], SEGMENT / 2);
	collect(arena, GCA_FULL);
	ASSERT_EQ(4, stats(arena).resource_segments);
	ASSERT_EQ(4 * SEGMENT - 1, stats(arena).resources);
}

TEST_F(exact, a_table_with_little_free_is_left_alone)
{
	add_owners(&root[0], 32 * SEGMENT);
	for (struct owner *owner = root[0]; owner; owner = owner->next)
		owner->handle = owner->number % 12 ? owner->handle : 0;
	shake(arena);
	ASSERT_EQ(0, stats(arena).table_compactions);
	ASSERT_EQ(33, stats(arena).resource_segments);
}

/* Enough owners for helpers to mark, each with the handle of one of a few. */
TEST_F(exact, shared_handles_are_all_rewritten)
{
	const size_t copies = variant->checked ? 20000 : scaled(200000);
	void **array;
	size_t kept;

	root[1] = gca_new_pointers(arena, copies);
	root[2] = gca_new_array(arena, &owner_type, copies);
	for (size_t i = 0; i < copies; i++) {
		struct owner *copy = gca_new(arena, &owner_type);

		((void **)root[1])[i] = copy;
	}
	kept = make_sparse_table(40);
	array = root[1];
	for (size_t i = 0; i < copies;)
		for (struct owner *owner = root[0]; owner && i < copies;
		     owner = owner->next, i++) {
			const struct owner copy = { NULL, owner->handle,
						    owner->number };

			*(struct owner *)array[i] = copy;
			((struct owner *)root[2])[i] = copy;
		}
	root[0] = NULL;
	collect(arena, GCA_COMPACT);
	collect(arena, GCA_COMPACT);
	ASSERT_LE(stats(arena).resource_segments, 2 * segments_for(kept));
	for (size_t i = 0; i < copies; i++)
		ASSERT_TRUE(owns(((void **)root[1])[i]) &&
			    owns((struct owner *)root[2] + i));
	require_all_released_once();
}

enum { LATE_OWNERS = 16 * SEGMENT };

static void add_late_owners(size_t index)
{
	block_until_stage(1);
	add_owners(&root[1], LATE_OWNERS);
	gca_leave(arena);
	advance_stage();
}

static void wait_for_late_owners(gca_arena *heap, void *address)
{
	advance_stage();
	spin_until_stage(2);
}

/*
 * Entries made while the dead still wait for their release go above those. Being
 * young, most are expected to die, and these do not.
 */
TEST(a_compaction_without_room_is_dropped)
{
	static const gca_resource_tag slow = { "slow", wait_for_late_owners };
	struct owner *owner;
	size_t kept;

	start(GCA_ROOTS_EXACT, NULL);
	add_owners(&root[0], 16 * SEGMENT);
	kept = thin_out(&root[0], 2);
	/* The last to die is among the first to be released. */
	owner = gca_new(arena, &owner_type);
	ASSERT_EQ(0, gca_resource_set(arena, &owner->handle, &slow, root, 0));
	start_threads(1, add_late_owners);
	collect(arena, GCA_FULL);
	finish_threads();
	root[2] = gca_new(arena, &owner_type);
	*(struct owner *)root[2] = *(struct owner *)root[1];
	for (uint64_t finished = 0; finished < 2; finished++) {
		collect(arena, GCA_FULL);
		ASSERT_EQ(1, stats(arena).table_compactions_dropped);
		ASSERT_EQ(finished, stats(arena).table_compactions);
		ASSERT_EQ(kept, count_owners(root[0]));
		ASSERT_EQ(LATE_OWNERS, count_owners(root[1]));
		ASSERT_TRUE(owns(root[2]));
		ASSERT_EQ(16 * SEGMENT - kept, count_released());
	}
	ASSERT_LE(stats(arena).resource_segments,
		  segments_for(kept + LATE_OWNERS) + 1);
	require_all_released_once();
}

static struct owner global_copy;

static NOINLINE void copy_out(volatile struct owner *copy)
{
	struct owner *owner = root[0];

	root[0] = owner->next;
	copy->handle = owner->handle;
	copy->number = owner->number;
}

TEST(a_handle_on_the_stack_or_in_a_global_keeps_its_entry_in_place)
{
	struct owner local = { 0 }, shared = { 0 };
	size_t kept;

	start(GCA_ROOTS_AUTO, NULL);
	kept = make_sparse_table(100);
	copy_out(&local);
	copy_out(&global_copy);
	shared = *(struct owner *)root[0];
	scrub_stack();
	shake(arena);
	ASSERT_GT(stats(arena).table_compactions, 0);
	ASSERT_LT(stats(arena).resource_segments, 20);
	ASSERT_TRUE(owns(&local) && owns(&global_copy) && owns(&shared));
	ASSERT_EQ(kept - 2, count_owners(root[0]));
}

TEST(a_local_takes_a_handle_under_automatic_roots)
{
	gca_resource local;

	start(GCA_ROOTS_AUTO, NULL);
	open_resource(&local, 0);
	shake(arena);
	ASSERT_TRUE(leads_to(&local, 0));
}

TEST_F(exact, a_loan_survives_a_compaction)
{
	const size_t kept = make_sparse_table(20);
	const struct owner *last = root[0];
	const size_t number = last->number;
	gca_loan loan;

	ASSERT_NE(NULL, gca_resource_borrow(arena, &last->handle, &ledger_tag,
					    &loan));
	shake(arena);
	ASSERT_EQ(2, stats(arena).resource_segments);
	ASSERT_EQ(0, gca_resource_return(arena, &loan));
	shake(arena);
	ASSERT_EQ(1, stats(arena).resource_segments);
	ASSERT_EQ(kept, count_owners(root[0]));
	ASSERT_FALSE(is_released(number));
}

enum { RACK_HANDLES = 20000 };

struct triple {
	gca_resource handles[2];
	uint32_t data;
};

struct rack {
	void *item;
	gca_resource handles[RACK_HANDLES];
	struct triple triples[];
};

GCA_TYPE(triple_type, struct triple, GCA_RESOURCE(handles));
GCA_TYPE(rack_type, struct rack, item, GCA_RESOURCE(handles),
	 GCA_TAIL_OF(triples, triple_type));

TEST_F(exact, arrays_and_tails_hold_handles_through_a_resize)
{
	enum { STEP = 37 };
	struct rack *rack = gca_new_array(arena, &rack_type, RACK_HANDLES);

	root[0] = rack;
	for (size_t i = 0; i < RACK_HANDLES; i++) {
		open_resource(&rack->handles[i], 0);
		open_resource(&rack->triples[i].handles[i % 2], 0);
	}
	collect(arena, GCA_MINOR);
	rack = gca_resize(arena, root[0], &rack_type, 10 * RACK_HANDLES);
	root[0] = rack;
	for (size_t i = 0; i < RACK_HANDLES; i++) {
		if (i % STEP) {
			rack->handles[i] = 0;
			rack->triples[i].handles[i % 2] = 0;
		}
	}
	shake(arena);
	ASSERT_EQ(3, stats(arena).resource_segments);
	rack = root[0];
	for (size_t i = 0; i < RACK_HANDLES; i += STEP)
		ASSERT_TRUE(
			leads_to(&rack->handles[i], 2 * i) &&
			leads_to(&rack->triples[i].handles[i % 2], 2 * i + 1));
}

struct long_rack {
	gca_resource handles[MIB(8)];
};

GCA_TYPE(long_rack_type, struct long_rack, GCA_RESOURCE(handles));

/* It is scanned in parts. Visiting every handle for each would take many minutes. */
TEST(a_long_fixed_array_is_scanned_once)
{
	struct long_rack *rack;

	set_deadline(DEADLOCK_SECONDS);
	start(GCA_ROOTS_EXACT, NULL);
	rack = root[0] = gca_new(arena, &long_rack_type);
	open_resource(&rack->handles[COUNT_OF(rack->handles) - 1], 0);
	collect(arena, GCA_FULL);
	ASSERT_FALSE(is_released(0));
}

static void grow_and_thin(size_t index)
{
	REQUIRE(!gca_join(arena));
	advance_stage();
	while (keep_running()) {
		const struct owner *first;
		gca_loan loan;

		add_owners(&root[index], 4 * SEGMENT);
		first = root[index];
		REQUIRE(gca_resource_borrow(arena, &first->handle, &ledger_tag,
					    &loan));
		REQUIRE(thin_out(&root[index], 8) == count_owners(root[index]));
		gca_poll();
		REQUIRE(!gca_resource_return(arena, &loan));
	}
}

TEST_F(modes, threads_use_the_table_while_it_compacts)
{
	enum { THREADS = 3 };

	start_threads(THREADS, grow_and_thin);
	block_until_stage(THREADS);
	collect_beside_threads(12, 2);
	ASSERT_GT(stats(arena).table_compactions, 0);
	ASSERT_EQ(0, gca_join(arena));
	for (size_t i = 0; i < THREADS; i++)
		count_owners(root[i]);
	require_all_released_once();
}

TEST_HARNESS_MAIN
