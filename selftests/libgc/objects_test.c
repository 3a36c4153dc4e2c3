// SPDX-License-Identifier: GPL-2.0
/* Allocating, resizing and finding objects. */
#include "harness.h"

TEST(any_call_may_come_first)
{
	ASSERT_FALSE(GC_is_init_called());
	ASSERT_EQ(NULL, GC_base(&_metadata));
	GC_free(NULL);
	ASSERT_FALSE(GC_is_init_called());
	ASSERT_TRUE(cell_is(new_cell(1), 1));
	ASSERT_TRUE(GC_is_init_called());
	ASSERT_EQ(GC_VERSION_MAJOR << 8 | GC_VERSION_MINOR,
		  GC_get_version() >> 8);
}

TEST_F(gc, objects_are_zeroed_aligned_and_found)
{
	for (size_t size = 0; size < MIB(5); size += 1 + size / 16) {
		char *object = GC_malloc(size);

		ASSERT_EQ(0, (uintptr_t)object % GC_GRANULE_BYTES);
		ASSERT_GT(GC_size(object), size);
		ASSERT_TRUE(is_zero(object, GC_size(object)));
		ASSERT_EQ(object, GC_base(object + size));
		ASSERT_TRUE(GC_is_heap_ptr(object + size / 2));
		ASSERT_GE((void *)object, GC_least_plausible_heap_addr);
		ASSERT_LT((void *)object, GC_greatest_plausible_heap_addr);
		if (size < KIB(8))
			ASSERT_EQ(GC_size(object),
				  GC_get_size_map_at((int)size));
		memset(object, UINT8_MAX, size);
		if (size % 2)
			GC_free(object);
	}
	ASSERT_EQ(SIZE_MAX, GC_get_size_map_at(-1));
}

TEST_F(gc, any_address_may_be_looked_up)
{
	uintptr_t inside = (uintptr_t)new_cell(0);
	void *strangers[] = { NULL,
			      (void *)1,
			      (void *)UINTPTR_MAX,
			      &inside,
			      outside(1),
			      (void *)(inside | 1UL << 47),
			      (void *)(inside | 1UL << 63),
			      GC_malloc };
	uint64_t state = 1;

	for (size_t i = 0; i < COUNT_OF(strangers); i++) {
		ASSERT_EQ(NULL, GC_base(strangers[i]));
		ASSERT_FALSE(GC_is_heap_ptr(strangers[i]));
	}
	churn_through_minors();
	for (size_t i = 0; i < scaled(400000); i++) {
		uintptr_t reach = 2UL << random_below(&state, 63);
		char *address = (char *)(inside ^ random_below(&state, reach));
		char *base = GC_base(address);

		if (base)
			ASSERT_LT((size_t)(address - base), GC_size(base));
	}
}

TEST_F(gc, realloc_keeps_contents_and_zeroes_the_rest)
{
	uint64_t state = 1;
	char *object = NULL;
	size_t size = 0;

	for (size_t step = 0; step < scaled(1600); step++) {
		size_t most = step % 64 ? 1UL << random_below(&state, 17) :
					  MIB(6);
		size_t next = step % 2 ? size / 4 * 3 + 1 :
					 1 + random_below(&state, most);
		size_t kept = next < size ? next : size;

		object = GC_realloc(object, next);
		ASSERT_TRUE(is_filled(object, kept, step));
		ASSERT_TRUE(is_zero(object + kept, GC_size(object) - kept));
		size = next;
		fill(object, size, step + 1);
	}
	ASSERT_EQ(NULL, GC_realloc(object, 0));
}

TEST_F(gc, uncollectable_bytes_follow_realloc)
{
	void *object = GC_malloc_uncollectable(1);

	for (size_t size = 2; size <= MIB(16); size *= 2) {
		object = GC_realloc(object, size);
		ASSERT_EQ(GC_size(object), GC_non_gc_bytes);
	}
	GC_free(GC_realloc(object, KIB(20)));
	ASSERT_EQ(0, GC_non_gc_bytes);
}

TEST_F(gc, freeing_needs_no_collection)
{
	GC_disable();
	for (size_t i = 0; i < scaled(100000); i++)
		GC_free(GC_malloc(i % 100 ? KIB(1) : KIB(100)));
	ASSERT_LT(GC_get_heap_size(), MIB(8));
	ASSERT_GE(GC_get_expl_freed_bytes_since_gc(), KIB(scaled(100000)));
}

TEST_F(gc, alignment)
{
	void *object = NULL;

	for (size_t alignment = WORD; alignment <= PAGE; alignment *= 2) {
		for (size_t size = 0; size < KIB(20); size += 1 + size / 2) {
			ASSERT_EQ(0,
				  GC_posix_memalign(&object, alignment, size));
			ASSERT_EQ(0, (uintptr_t)object % alignment);
			ASSERT_GT(GC_size(object), size);
		}
	}
	ASSERT_EQ(EINVAL, GC_posix_memalign(&object, 24, 1));
	ASSERT_EQ(ENOMEM, GC_posix_memalign(&object, 2 * PAGE, 1));
}

TEST_F(gc, strings)
{
	ASSERT_STREQ("copied", GC_strdup("copied"));
	ASSERT_STREQ("cop", GC_strndup("copied", 3));
	ASSERT_STREQ("copied", GC_debug_strdup("copied", GC_EXTRAS));
	ASSERT_EQ(NULL, GC_strdup(NULL));
	ASSERT_EQ(GC_I_PTRFREE, GC_get_kind_and_size(GC_strdup(""), NULL));
}

TEST_F(gc, the_inline_macros)
{
	void *lists[GC_TINY_FREELISTS] = { NULL };
	void **list = NULL, **pair;
	size_t length = 0;

	for (; collection_count() < 3; length += MANY) {
		for (size_t i = length; i < length + MANY; i++) {
			GC_CONS(pair, new_cell(i), list, lists);
			list = pair;
			GC_MALLOC_WORDS(pair, 20 + i % 40, lists);
			ASSERT_TRUE(is_zero(pair, (20 + i % 40) * WORD));
		}
	}
	for (; list; list = list[1])
		ASSERT_TRUE(cell_is(list[0], --length));
	ASSERT_EQ(0, length);
	ASSERT_EQ(NULL, GC_NEXT(GC_malloc_many(MIB(1))));
}

static void count_cell(void *object, size_t size, void *count)
{
	*(size_t *)count += cell_is(object, ((struct cell *)object)->key);
}

TEST_F(gc, reachable_objects_can_be_listed)
{
	void *kept[MANY];
	size_t count = 0;

	plant(kept);
	plant(outside(MANY * WORD));
	collect_full();
	GC_alloc_lock();
	GC_enumerate_reachable_objects_inner(count_cell, &count);
	GC_alloc_unlock();
	ASSERT_EQ(MANY, count_intact(kept));
	ASSERT_GE(count, MANY);
	ASSERT_LE(count, MANY + STALE);
}

TEST_HARNESS_MAIN
