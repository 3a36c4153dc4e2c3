// SPDX-License-Identifier: GPL-2.0
/* What a field may hold, and what does not count as a pointer. */
#include "harness.h"

struct span {
	char *begin, *cursor, *end;
};

GCA_TYPE(span_type, struct span, begin, GCA_WITHIN(cursor, begin),
	 GCA_END(end));

/* Each fills its slot, so its end is where its neighbour starts. */
static const size_t sizes[] = { 16, 64, 1024, KIB(16), MIB(4) };

static size_t count_for(size_t size)
{
	return size > MIB(1) ? 2 : size > PAGE ? 16 : ROOT_COUNT / 2;
}

/* Has dead neighbours on both sides. */
static char *new_buffer(size_t size, uint64_t seed)
{
	char *buffer;

	for (int i = 0; i < (size > PAGE ? 1 : 7); i++)
		REQUIRE(gca_new_bytes(arena, size));
	buffer = gca_new_bytes(arena, size);
	REQUIRE(buffer);
	fill(buffer, size, seed);
	return buffer;
}

TEST_F(exact, addresses_in_data_keep_nothing)
{
	static void *in_static[ROOT_COUNT];
	void *on_stack[ROOT_COUNT];
	void **original;

	scatter_roots();
	original = snapshot(root, ROOT_COUNT);
	memcpy(in_static, root, sizeof(root));
	memcpy(on_stack, root, sizeof(root));
	root[0] = gca_new_bytes(arena, sizeof(root));
	memcpy(root[0], original, sizeof(root));

	/* They are left alone while their targets move, and when those die. */
	shake(arena);
	memset(&root[1], 0, sizeof(root) - WORD);
	ASSERT_EQ(sizeof(root), live_bytes(arena));
	ASSERT_EQ(0, count_changed(root[0], original, ROOT_COUNT));
	ASSERT_EQ(0, count_changed(in_static, original, ROOT_COUNT));
	ASSERT_EQ(0, count_changed(on_stack, original, ROOT_COUNT));
}

static NOINLINE void list_addresses_in_bytes(size_t count)
{
	root[0] = gca_new_bytes(arena, count * WORD);
	for (size_t i = 0; i < count; i++)
		store_node(&root[0], i);
}

TEST(heap_is_exact_under_automatic_roots_too)
{
	start(GCA_ROOTS_AUTO, NULL);
	list_addresses_in_bytes(KIB(64) / WORD);
	scrub_stack();
	ASSERT_LT(live_bytes(arena), KIB(64) + 100 * NODE);
}

TEST_F(exact, outside_addresses_are_ignored)
{
	void *const words[] = {
		NULL,
		(void *)"constant",
		outside(16),
		outside(MIB(1)),
		&arena,
		_metadata,
		__builtin_frame_address(0),
		(void *)1,
		(void *)0x7fffffffffff,
		(void *)0x8000000000000000,
		MAP_FAILED,
	};

	root[0] = gca_new_pointers(arena, COUNT_OF(words));
	memcpy(root[0], words, sizeof(words));
	memcpy(&root[1], words, sizeof(words));
	shake(arena);
	ASSERT_EQ(0, count_changed(root[0], words, COUNT_OF(words)));
	ASSERT_EQ(0, count_changed(&root[1], words, COUNT_OF(words)));
	ASSERT_LT(live_bytes(arena), 2 * sizeof(words));
}

/* The first, the last and other bytes. */
static size_t offset_for(size_t index, size_t size)
{
	return index % 2 ? size - 1 : index * 37 % size;
}

TEST_F(exact, interior_pointers_keep_their_offset)
{
	for (size_t s = 0; s < COUNT_OF(sizes); s++) {
		const size_t size = sizes[s], count = count_for(size);

		memset(root, 0, sizeof(root));
		for (size_t i = 0; i < count; i++) {
			struct node *holder;

			root[i] = new_buffer(size, i) + offset_for(i, size);
			holder = new_node(arena, i);
			holder->item = root[i];
			root[i] = &holder->seal;
		}
		shake(arena);
		ASSERT_EQ(count * (NODE + size), live_bytes(arena));
		for (size_t i = 0; i < count; i++) {
			const struct node *holder =
				(void *)((char *)root[i] -
					 offsetof(struct node, seal));

			ASSERT_TRUE(node_is(holder, i));
			ASSERT_TRUE(is_filled((char *)holder->item -
						      offset_for(i, size),
					      size, i));
		}
	}
	ASSERT_GT(stats(arena).bytes_compacted, 0);
}

/* Makes spans in the roots, and returns how many bytes they take. */
static uint64_t new_spans(size_t count, bool old)
{
	uint64_t bytes;

	memset(root, 0, sizeof(root));
	root[0] = gca_new(arena, &span_type);
	bytes = count * live_bytes(arena);
	for (size_t i = 0; i < count; i++)
		root[i] = gca_new(arena, &span_type);
	if (old)
		collect(arena, GCA_FULL);
	return bytes;
}

TEST_F(exact, end_pointer_alone_keeps_its_object)
{
	for (size_t s = 0; s < 2 * COUNT_OF(sizes); s++) {
		const size_t size = sizes[s / 2], count = count_for(size);
		const uint64_t spans = new_spans(count, s % 2);

		for (size_t i = 0; i < count; i++) {
			char *buffer = new_buffer(size, i);

			((struct span *)root[i])->end = buffer + size;
		}
		shake(arena);
		ASSERT_EQ(spans + count * size, live_bytes(arena));
		for (size_t i = 0; i < count; i++)
			ASSERT_TRUE(is_filled(
				((struct span *)root[i])->end - size, size, i));
	}
}

TEST_F(exact, within_pointer_follows_its_base)
{
	for (size_t s = 0; s < 2 * COUNT_OF(sizes); s++) {
		const size_t size = sizes[s / 2], count = count_for(size);
		const size_t offsets[] = { size, 0, size / 2 };
		const uint64_t spans = new_spans(count, s % 2);

		for (size_t i = 0; i < count; i++) {
			char *buffer = new_buffer(size, i);
			struct span *span = root[i];

			span->begin = buffer;
			span->cursor = i % 4 < 3 ? buffer + offsets[i % 4] :
						   NULL;
		}
		shake(arena);
		ASSERT_EQ(spans + count * size, live_bytes(arena));
		for (size_t i = 0; i < count; i++) {
			const struct span *span = root[i];

			ASSERT_TRUE(is_filled(span->begin, size, i));
			ASSERT_EQ(i % 4 < 3 ? span->begin + offsets[i % 4] :
					      NULL,
				  span->cursor);
		}
	}
}

TEST_F(exact, cycles_keep_their_shape_and_then_die)
{
	struct node *first, *node;

	scatter_roots();
	for (size_t i = 0; i < ROOT_COUNT; i++) {
		node = root[i];
		node->next = root[(i + 1) % ROOT_COUNT];
		node->item = root[0];
	}
	memset(&root[1], 0, sizeof(root) - WORD);
	shake(arena);
	first = root[0];
	node = first;
	for (size_t i = 0; i < ROOT_COUNT; i++, node = node->next)
		ASSERT_TRUE(node_is(node, i) && node->item == first);
	ASSERT_EQ(first, node);
	root[0] = NULL;
	ASSERT_EQ(0, live_bytes(arena));
}

TEST_HARNESS_MAIN
