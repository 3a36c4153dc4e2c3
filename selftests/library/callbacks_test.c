// SPDX-License-Identifier: GPL-2.0
/* The callbacks for running out of memory, and for collections. */
#include <setjmp.h>

#include "variants.h"

#define LIMIT MIB(8)
#define BALLAST MIB(5)

static size_t calls, bytes_wanted;
static jmp_buf escape;

static void start_with_ballast(int (*callback)(gca_arena *, size_t, void *))
{
	start_chosen((struct gca_options){ .heap_limit = LIMIT,
					   .on_out_of_memory = callback,
					   .context = &calls });
	/* In pieces, so that a stale word keeps little. */
	for (size_t i = 1; i < ROOT_COUNT; i++)
		root[i] = box(gca_new_bytes(arena, BALLAST / ROOT_COUNT));
}

static int give_up(gca_arena *heap, size_t bytes, void *context)
{
	REQUIRE(heap == arena && context == &calls);
	calls++;
	bytes_wanted = bytes;
	errno = EIO;
	return 0;
}

static int drop_ballast(gca_arena *heap, size_t bytes, void *context)
{
	give_up(heap, bytes, context);
	drop_roots();
	shake(arena);
	return calls == 1;
}

static int jump_out(gca_arena *heap, size_t bytes, void *context)
{
	give_up(heap, bytes, context);
	longjmp(escape, 1);
}

TEST_F(each, giving_up_fails_with_enomem)
{
	start_with_ballast(give_up);
	ASSERT_TRUE(FAILS(gca_new_bytes(arena, BALLAST), NULL, ENOMEM));
	ASSERT_EQ(BALLAST, bytes_wanted);
	ASSERT_TRUE(FAILS(gca_new_pointers(arena, SIZE_MAX), NULL, ENOMEM));
	ASSERT_EQ(SIZE_MAX, bytes_wanted);
	ASSERT_TRUE(FAILS(gca_resize(arena, root, NULL, 1), NULL, EINVAL));
	ASSERT_EQ(2, calls);
}

TEST_F(each, making_room_brings_another_try)
{
	start_with_ballast(drop_ballast);
	ASSERT_NE(NULL, gca_new_bytes(arena, BALLAST));
	ASSERT_EQ(1, calls);
}

TEST_F(each, a_resize_keeps_its_array_through_the_callback)
{
	void *array;

	start_with_ballast(drop_ballast);
	array = gca_new_bytes(arena, NODE);
	fill(array, NODE, 1);
	array = gca_resize(arena, array, &gca_bytes, BALLAST);
	ASSERT_NE(NULL, array);
	ASSERT_EQ(1, calls);
	ASSERT_TRUE(is_filled(array, NODE, 1));
}

TEST_F(modes, longjmp_leaves_the_heap_usable)
{
	static gca_scope scope;

	chosen.roots = variant->roots;
	start_with_ballast(jump_out);
	scope = gca_scope_open(arena);
	if (!setjmp(escape))
		build_list(arena, &root[0], SIZE_MAX, 1);
	ASSERT_EQ(NODE, bytes_wanted);
	if (!setjmp(escape))
		gca_resize(arena, root[1], &gca_bytes, BALLAST);
	ASSERT_EQ(2, calls);
	gca_scope_close(arena, scope);
	drop_roots();
	ASSERT_TRUE(variant->roots == GCA_ROOTS_AUTO || !live_bytes(arena));
	build_list(arena, &root[0], 1000, 0);
	shake(arena);
	ASSERT_TRUE(list_is(root[0], 1000, 0));
}

static struct gca_event last;
static uint64_t ends, total_pause_ns;

/* Collections take turns, and so do these calls. */
static void note_event(gca_arena *heap, const struct gca_event *event,
		       void *context)
{
	REQUIRE(heap == arena && context == &last);
	REQUIRE((event->kind == GCA_EVENT_END) ==
		(last.kind == GCA_EVENT_START));
	last = *event;
	ends += event->kind == GCA_EVENT_END;
	total_pause_ns += event->pause_ns;
	REQUIRE(collections(heap) == ends);
	REQUIRE(stats(heap).total_pause_ns == total_pause_ns);
}

static void start_with_events(void)
{
	start_chosen((struct gca_options){ .on_event = note_event,
					   .context = &last });
}

static void ignore(void *object, void *data)
{
}

TEST_F(each, events_describe_each_collection)
{
	start_with_events();
	root[0] = box(new_node(arena, 0));
	for (size_t i = 0; i < 100; i++)
		REQUIRE(!gca_finalizer_set(arena, new_node(arena, i), ignore,
					   NULL, GCA_UNORDERED));
	for (unsigned int kind = GCA_MINOR; kind <= GCA_COMPACT; kind++) {
		collect_afresh(kind);
		ASSERT_EQ(GCA_EVENT_END, last.kind);
		ASSERT_EQ(kind + (kind == GCA_MINOR &&
				  backend_is(arena, "none")),
			  last.collection);
		ASSERT_EQ(stats(arena).live_bytes, last.live_bytes);
		ASSERT_TRUE(all_died(last.finalizers_waiting, 100));
	}
	ASSERT_EQ(last.finalizers_waiting, gca_finalizers_run(arena, 100));
}

static void make_garbage(size_t index)
{
	churn(arena, sized(MIB(16)));
	collect(arena, GCA_MINOR);
}

TEST_F(each, events_of_several_threads_come_in_pairs)
{
	start_with_events();
	start_threads(3, make_garbage);
	finish_threads();
	ASSERT_GE(ends, 3);
}

TEST_HARNESS_MAIN
