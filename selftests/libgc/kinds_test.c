// SPDX-License-Identifier: GPL-2.0
/* Each way to say which words of an object are pointers. */
#include "harness.h"

enum { WORDS = 8 };

/* Words 1, 2 and 5, in the two orders that bitmaps have. */
#define PATTERN 0x26UL
#define PATTERN_DESCRIPTOR (0x64UL << 56 | GC_DS_BITMAP)

static int kind;
static GC_descr descriptor;

/* Bit n of the result: word @first + n keeps young objects once it is old. */
static GC_word traced_words(void *(*allocate)(void), size_t first)
{
	void ***holders = GC_malloc(MANY * WORD);
	void **cells = outside(MANY * WORD);
	GC_word traced = 0;

	for (size_t i = 0; i < MANY; i++)
		holders[i] = allocate();
	collect_full();
	for (size_t word = 0; word < WORDS; word++) {
		void **links;
		size_t cleared;

		if (holders[0][first + word])
			continue;
		plant(cells);
		links = watch(cells);
		for (size_t i = 0; i < MANY; i++)
			holders[i][first + word] = cells[i];
		collect_minor();
		cleared = count_cleared(links);
		collect_full();
		REQUIRE(cleared ? cleared >= MANY - STALE :
				  !count_cleared(links));
		traced |= (GC_word)!cleared << word;
	}
	GC_reachable_here(holders);
	return traced;
}

static void *of_kind(void)
{
	/* With the extra byte, this just fills its slot. */
	return GC_generic_malloc(WORDS * WORD - 1, kind);
}

static void define_kind(GC_word template, bool adds_size)
{
	kind = (int)GC_new_kind(GC_new_free_list(), template, adds_size, true);
}

static GC_word traced_by_kind(GC_word template, bool adds_size)
{
	define_kind(template, adds_size);
	return traced_words(of_kind, 0);
}

TEST_F(gc, lengths)
{
	ASSERT_EQ(0xff, traced_by_kind(GC_DS_LENGTH, true));
	ASSERT_EQ(0x00, traced_by_kind(GC_DS_LENGTH, false));
	ASSERT_EQ(0x07, traced_by_kind(3 * WORD | GC_DS_LENGTH, false));
	ASSERT_EQ(0xff, traced_by_kind(PAGE | GC_DS_LENGTH, false));
	ASSERT_EQ(0x3f, traced_by_kind(-2 * WORD | GC_DS_LENGTH, true));
}

TEST_F(gc, bitmaps)
{
	ASSERT_EQ(PATTERN, traced_by_kind(PATTERN_DESCRIPTOR, false));
	ASSERT_EQ(PATTERN, traced_by_kind(descriptor_of(PATTERN), false));
}

static struct GC_ms_entry *mark_word(GC_word *object, struct GC_ms_entry *top,
				     struct GC_ms_entry *limit, GC_word word)
{
	GC_push_all(object, object + 1);
	return GC_MARK_AND_PUSH((void *)object[word], top, limit, NULL);
}

TEST_F(gc, procedures_get_their_environment)
{
	ASSERT_EQ(1 << 6 | 1,
		  traced_by_kind(GC_MAKE_PROC(GC_new_proc(mark_word), 6),
				 false));
}

static void *with_own_descriptor(void)
{
	GC_word *object = of_kind();

	object[6] = descriptor;
	return object;
}

static void *with_class(void)
{
	static GC_word class[2];
	GC_word **object = of_kind();

	class[1] = descriptor;
	object[0] = class;
	return object;
}

TEST_F(gc, descriptors_in_objects_and_their_classes)
{
	define_kind(6 * WORD | GC_DS_PER_OBJECT, false);
	descriptor = PATTERN_DESCRIPTOR;
	ASSERT_EQ(PATTERN, traced_words(with_own_descriptor, 0));
	descriptor = 2 * WORD | GC_DS_LENGTH;
	ASSERT_EQ(0x03, traced_words(with_own_descriptor, 0));

	define_kind((-WORD - GC_INDIR_PER_OBJ_BIAS) | GC_DS_PER_OBJECT, false);
	ASSERT_NE(NULL, of_kind());
	descriptor = descriptor_of(PATTERN);
	ASSERT_EQ(PATTERN, traced_words(with_class, 0));
}

static void *typed(void)
{
	return GC_malloc_explicitly_typed(WORDS * WORD, descriptor);
}

static void *typed_and_large(void)
{
	return GC_malloc_explicitly_typed_ignore_off_page(KIB(12), descriptor);
}

TEST_F(gc, typed_objects)
{
	GC_word long_bitmap[20] = { [19] = PATTERN };

	descriptor = descriptor_of(PATTERN);
	ASSERT_EQ(PATTERN, traced_words(typed, 0));
	descriptor = PATTERN_DESCRIPTOR;
	ASSERT_EQ(PATTERN, traced_words(typed, 0));
	descriptor = GC_make_descriptor(long_bitmap, 19 * GC_WORDSZ + WORDS);
	ASSERT_EQ(PATTERN, traced_words(typed_and_large, 19 * GC_WORDSZ));
}

TEST_F(gc, equal_layouts_share_a_descriptor)
{
	const GC_word with_junk = PATTERN | ~0UL << WORDS;

	ASSERT_EQ(descriptor_of(PATTERN),
		  GC_make_descriptor(&with_junk, WORDS));
	ASSERT_NE(descriptor_of(PATTERN), descriptor_of(PATTERN + 1));
}

static void *typed_array(void)
{
	return GC_calloc_explicitly_typed(500, 3 * WORD, descriptor);
}

TEST_F(gc, typed_arrays)
{
	descriptor = descriptor_of(2);
	ASSERT_EQ(0x92, traced_words(typed_array, 0));
	ASSERT_EQ(0x49, traced_words(typed_array, 1492));
	descriptor = GC_MAKE_PROC(GC_new_proc(mark_word), 2);
	ASSERT_EQ(0x6d, traced_words(typed_array, 0));
}

static void *resized(void)
{
	return GC_realloc(of_kind(), KIB(1));
}

TEST_F(gc, realloc_keeps_the_kind)
{
	size_t size;

	define_kind(PATTERN_DESCRIPTOR, false);
	ASSERT_EQ(PATTERN, traced_words(resized, 0));
	ASSERT_EQ(kind, GC_get_kind_and_size(resized(), &size));
	ASSERT_GT(size, KIB(1));
	ASSERT_EQ(GC_I_PTRFREE,
		  GC_get_kind_and_size(GC_realloc(GC_malloc_atomic(1), MIB(1)),
				       NULL));
}

static void allocate_unknown_kind(void)
{
	GC_noop1((GC_word)GC_malloc_kind(WORD, 77));
}

TEST_F(gc, an_unknown_kind_is_refused)
{
	ASSERT_NE(NULL, new_cell(0));
	ASSERT_TRUE(aborts_with(allocate_unknown_kind, "no kind 77"));
}

TEST_HARNESS_MAIN
