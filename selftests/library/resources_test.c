// SPDX-License-Identifier: GPL-2.0
/* Handles for outside resources: access, misuse, and when each is released. */
#include <fcntl.h>
#include <unistd.h>

#include "harness.h"
#include "ledger.h"

static const gca_resource_tag other_tag = { "other", NULL };

static gca_resource *handle_in(size_t slot)
{
	return &((struct owner *)root[slot])->handle;
}

static void require_refusal(const gca_resource *field,
			    const gca_resource_tag *tag, int error)
{
	gca_loan loan;

	REQUIRE(FAILS(gca_resource_get(arena, field, tag), NULL, error));
	REQUIRE(FAILS(gca_resource_close(arena, field, tag), -1, error));
	REQUIRE(FAILS(gca_resource_borrow(arena, field, tag, &loan), NULL,
		      error));
	REQUIRE(FAILS(gca_resource_return(arena, &loan), -1, EINVAL));
}

TEST_F(exact, a_resource_lives_while_any_object_has_its_handle)
{
	root[0] = new_owner(100);
	root[1] = gca_new(arena, &owner_type);
	*(struct owner *)root[1] = *(struct owner *)root[0];
	root[0] = NULL;
	shake(arena);
	ASSERT_TRUE(owns(root[1]));
	ASSERT_EQ(1, stats(arena).resources);
	ASSERT_EQ(100, stats(arena).resource_bytes);
	root[1] = NULL;
	collect(arena, GCA_FULL);
	ASSERT_TRUE(is_released(0));
	ASSERT_EQ(0, stats(arena).resources + stats(arena).resource_bytes);
	shake(arena);
	ASSERT_EQ(0, stats(arena).resource_segments);
}

TEST_F(modes, a_wrong_tag_and_a_zero_handle_are_refused)
{
	root[0] = new_owner(0);
	root[1] = gca_new(arena, &owner_type);
	require_refusal(handle_in(0), &other_tag, EPROTOTYPE);
	require_refusal(handle_in(0), NULL, EPROTOTYPE);
	require_refusal(handle_in(1), &ledger_tag, EBADF);
	require_refusal(NULL, &ledger_tag, EINVAL);
	ASSERT_TRUE(owns(root[0]));
}

TEST(only_a_field_that_collections_see_takes_a_handle)
{
	struct owner *owner;
	gca_resource local;

	start(GCA_ROOTS_EXACT, NULL);
	root[0] = gca_new_bytes(arena, 16);
	owner = gca_new(arena, &owner_type);
	gca_resource *const wrong[] = { NULL, &local, root[0], &owner->number };

	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		ASSERT_TRUE(FAILS(gca_resource_set(arena, wrong[i], &other_tag,
						   root, 0),
				  -1, EINVAL));
	ASSERT_TRUE(
		FAILS(gca_resource_set(arena, &owner->handle, NULL, root, 0),
		      -1, EINVAL));
	ASSERT_TRUE(FAILS(gca_resource_set(arena, &owner->handle, &other_tag,
					   NULL, 0),
			  -1, EINVAL));
	ASSERT_TRUE(FAILS(gca_resource_set(arena, &owner->handle, &other_tag,
					   root, SIZE_MAX),
			  -1, EINVAL));
	ASSERT_EQ(0, stats(arena).resources + owner->handle);
}

/* Each was once valid, so it may lead to a free entry, or one with another tag. */
TEST_F(exact, a_corrupt_handle_leads_to_nothing_or_to_the_same_tag)
{
	enum { COUNT = 4000 };
	gca_resource *stale = outside(COUNT * sizeof(*stale));
	struct owner *owner;
	size_t found = 0, i = 0;

	add_owners(&root[0], COUNT);
	for (owner = root[0]; owner; owner = owner->next)
		stale[i++] = owner->handle;
	thin_out(&root[0], 10);
	collect(arena, GCA_FULL);
	root[1] = gca_new_array(arena, &owner_type, COUNT);
	for (i = 0, owner = root[1]; i < COUNT; i++) {
		if (i % 8)
			owner[i].handle = i % 2 ? stale[i] : scramble(i);
		else
			REQUIRE(!gca_resource_set(arena, &owner[i].handle,
						  &other_tag, stale, 0));
	}
	shake(arena);
	for (i = 0, owner = root[1]; i < COUNT; i++) {
		char *address =
			gca_resource_get(arena, &owner[i].handle, &ledger_tag);
		const size_t number = address - (char *)resource_address(0);

		ASSERT_TRUE(address ? number < COUNT && !is_released(number) :
				      errno == EBADF || errno == EPROTOTYPE);
		found += address != NULL;
	}
	ASSERT_GT(found, 0);
	ASSERT_EQ(COUNT - count_released(), count_owners(root[0]));
	free(stale);
}

TEST_F(modes, closing_releases_once)
{
	root[0] = new_owner(100);
	ASSERT_EQ(0, gca_resource_close(arena, handle_in(0), &ledger_tag));
	ASSERT_TRUE(is_released(0));
	ASSERT_EQ(0, stats(arena).resource_bytes);
	shake(arena);
	/* Its entry is not given to another while the handle lives. */
	add_owners(&root[1], 10);
	require_refusal(handle_in(0), &ledger_tag, EBADF);
	drop_roots();
	shake(arena);
	gca_arena_destroy(arena);
	ASSERT_EQ(11, count_released());
}

TEST_F(exact, a_loan_outlasts_the_owner_and_a_close)
{
	gca_loan orphan, first, second;

	root[0] = new_owner(0);
	root[1] = new_owner(0);
	ASSERT_EQ(resource_address(0),
		  gca_resource_borrow(arena, handle_in(0), &ledger_tag,
				      &orphan));
	ASSERT_TRUE(
		gca_resource_borrow(arena, handle_in(1), &ledger_tag, &first) &&
		gca_resource_borrow(arena, handle_in(1), &ledger_tag, &second));
	root[0] = NULL;
	ASSERT_EQ(0, gca_resource_close(arena, handle_in(1), &ledger_tag));
	require_refusal(handle_in(1), &ledger_tag, EBADF);
	ASSERT_EQ(0, gca_resource_return(arena, &first));
	ASSERT_TRUE(FAILS(gca_resource_return(arena, &first), -1, EINVAL));
	shake(arena);
	ASSERT_EQ(0, count_released());
	ASSERT_EQ(0, gca_resource_return(arena, &second));
	ASSERT_TRUE(is_released(1));
	ASSERT_EQ(0, gca_resource_return(arena, &orphan));
	collect(arena, GCA_FULL);
	ASSERT_TRUE(is_released(0));
}

TEST_F(modes, loans_have_a_limit)
{
	gca_loan loan;
	size_t count = 0;

	root[0] = new_owner(0);
	while (gca_resource_borrow(arena, handle_in(0), &ledger_tag, &loan))
		count++;
	ASSERT_EQ(EOVERFLOW, errno);
	ASSERT_EQ(65535, count);
}

TEST_F(exact, minor_collections_release_the_young)
{
	root[0] = new_owner(0);
	collect(arena, GCA_FULL);
	root[0] = NULL;
	root[1] = new_owner(0);
	new_owner(0);
	collect(arena, GCA_MINOR);
	ASSERT_EQ(backend_is(arena, "none"), is_released(0));
	ASSERT_TRUE(owns(root[1]) && is_released(2));
}

TEST_F(exact, minor_collections_see_a_handle_stored_in_an_old_page)
{
	enum { COUNT = 4096, STEP = 300 };
	struct owner *old;

	root[0] = gca_new_array(arena, &owner_type, COUNT);
	root[1] = gca_new(arena, &owner_type);
	collect(arena, GCA_FULL);
	collect(arena, GCA_MINOR);
	for (size_t i = 0; i < COUNT; i += STEP) {
		const struct owner young = *new_owner(0);

		((struct owner *)root[0])[i] = young;
	}
	old = root[1];
	old->number = open_resource(&old->handle, 0);
	collect(arena, GCA_MINOR);
	ASSERT_EQ(0, count_released());
	ASSERT_TRUE(owns(root[1]));
	for (size_t i = 0; i < COUNT; i += STEP)
		ASSERT_TRUE(owns((struct owner *)root[0] + i));
}

/* The owners alone come to 32 KiB, which would bring no collection. */
TEST_F(modes, outside_bytes_bring_collections)
{
	for (size_t i = 0; i < 2000; i++) {
		new_owner(MIB(1));
		ASSERT_LT(count_opened() - count_released(), 100);
	}
}

TEST_F(modes, outside_bytes_that_grew_old_bring_full_collections)
{
	for (size_t i = 0; i < 2000; i++) {
		root[i % 32] = new_owner(MIB(1));
		ASSERT_LT(count_opened() - count_released(), 200);
	}
}

static void check_in_finalizer(void *object, void *data)
{
	REQUIRE(owns(object));
}

TEST_F(exact, a_finalizer_finds_its_resource_open)
{
	enum { COUNT = 3000 };
	size_t kept;

	add_owners(&root[0], COUNT);
	kept = thin_out(&root[0], 30);
	collect(arena, GCA_FULL);
	for (struct owner *owner = root[0], *next; owner; owner = next) {
		next = owner->next;
		owner->next = NULL;
		REQUIRE(!gca_finalizer_set(
			arena, owner, check_in_finalizer, NULL,
			owner->number % 2 ? GCA_ORDERED : GCA_UNORDERED));
	}
	root[0] = NULL;
	shake(arena);
	ASSERT_EQ(1, stats(arena).resource_segments);
	ASSERT_EQ(kept, gca_finalizers_run(arena, SIZE_MAX));
	collect(arena, GCA_FULL);
	ASSERT_EQ(COUNT, count_released());
}

static void close_descriptor(gca_arena *heap, void *address)
{
	REQUIRE(gca_arena_context(heap) == root);
	REQUIRE(!gca_close(heap, (int)(uintptr_t)address - 1));
}

static int open_descriptor(void **slot)
{
	static const gca_resource_tag tag = { "descriptor", close_descriptor };
	const int file = gca_open(arena, "/dev/null", O_RDONLY, 0);
	struct owner *owner = gca_new(arena, &owner_type);

	REQUIRE(file >= 0);
	REQUIRE(!gca_resource_set(arena, &owner->handle, &tag,
				  (void *)(uintptr_t)(file + 1), 0));
	*slot = owner;
	return file;
}

static bool is_open(int file)
{
	return fcntl(file, F_GETFD) >= 0;
}

TEST(a_release_may_use_the_io_calls)
{
	int files[3];

	set_deadline(DEADLOCK_SECONDS);
	start(GCA_ROOTS_EXACT, &(struct gca_options){ .context = root });
	for (size_t i = 0; i < 2; i++)
		files[i] = open_descriptor(&root[i]);
	root[0] = NULL;
	while (!collections(arena))
		churn(arena, KIB(64));
	ASSERT_TRUE(!is_open(files[0]) && is_open(files[1]));
	gca_arena_destroy(arena);
	ASSERT_FALSE(is_open(files[1]));

	arena = create_arena(GCA_ROOTS_EXACT,
			     &(struct gca_options){ .context = root });
	files[2] = open_descriptor(&root[2]);
	gca_arena_release(arena);
	ASSERT_EQ(0, gca_collect_together(NULL, 0));
	ASSERT_FALSE(is_open(files[2]));
}

static void release_all(void)
{
	REQUIRE(count_owners(root[0]) == 1000);
	root[0] = NULL;
	collect(arena, GCA_FULL);
	REQUIRE(count_released() == 1000);
}

TEST_F(exact, each_side_of_a_fork_releases_its_own)
{
	add_owners(&root[0], 1000);
	require_success(start_child(release_all));
	ASSERT_EQ(0, count_released());
	release_all();
}

TEST_HARNESS_MAIN
