// SPDX-License-Identifier: GPL-2.0
/* An ephemeron's value lives as long as its key, and finding that out is linear. */
#include <stdatomic.h>
#include <sys/resource.h>

#include "variants.h"

/* Three words, so that some lie across the border of two pages. */
struct entry {
	void *key;
	uint64_t number;
	void *value;
};

struct table {
	void *name;
	struct entry entries[];
};

/* Only counted, so any order will do. */
static atomic_size_t scans;

static void count_scan(gca_tracer *tracer, void *object, size_t size)
{
	scans++;
}

GCA_TYPE(entry_type, struct entry, GCA_EPHEMERON(key, value));
GCA_TYPE(table_type, struct table, name, GCA_TAIL_OF(entries, entry_type));
GCA_TRACED_TYPE(counted_type, count_scan, GCA_HEAP_ONLY, struct entry,
		GCA_EPHEMERON(key, value));

enum { TABLE, KEYS, FIRST_KEY, FRESH };

/* Set if the table is an array of pointers to single entries. */
static bool boxed_entries;

static struct entry *entry_at(size_t index)
{
	void *table = unbox(root[TABLE]);

	return boxed_entries ? unbox(((void **)table)[index]) :
			       &((struct table *)table)->entries[index];
}

static void **keys(void)
{
	return unbox(root[KEYS]);
}

static void make_table(size_t count)
{
	root[TABLE] = box(boxed_entries ?
				  gca_new_pointers(arena, count) :
				  gca_new_array(arena, &table_type, count));
	for (size_t i = 0; boxed_entries && i < count; i++) {
		void *entry = box(gca_new(arena, &counted_type));

		((void **)unbox(root[TABLE]))[i] = entry;
	}
}

static NOINLINE size_t count_cleared(size_t count)
{
	size_t cleared = 0;

	for (size_t i = 0; i < count; i++) {
		REQUIRE(!entry_at(i)->key == !entry_at(i)->value);
		cleared += !entry_at(i)->key;
	}
	return cleared;
}

/* Each value refers to its key, and the even keys are kept. */
static NOINLINE void fill_table(size_t count)
{
	root[KEYS] = box(gca_new_pointers(arena, count));
	for (size_t i = 0; i < count; i++) {
		struct node *value;

		root[FRESH] = box(new_node(arena, i));
		value = new_node(arena, ~i);
		value->item = root[FRESH];
		*entry_at(i) = (struct entry){ root[FRESH], i, box(value) };
		keys()[i] = i % 2 ? NULL : root[FRESH];
	}
	root[FRESH] = NULL;
}

static NOINLINE void require_even_entries(size_t count)
{
	for (size_t i = 0; i < count; i += 2) {
		const struct entry *entry = entry_at(i);
		const struct node *value = unbox(entry->value);

		REQUIRE(entry->key == keys()[i] && entry->number == i);
		REQUIRE(node_is(unbox(entry->key), i) && node_is(value, ~i));
		REQUIRE(value->item == entry->key);
	}
}

static void check_table(size_t count, bool old)
{
	make_table(count);
	if (old)
		shake(arena);
	fill_table(count);
	collect_afresh(GCA_MINOR);
	require_even_entries(count);
	collect_afresh(GCA_FULL);
	REQUIRE(all_died(count_cleared(count), count / 2));
	shake(arena);
	require_even_entries(count);
	memset(keys(), 0, count * WORD);
	collect_afresh(GCA_FULL);
	REQUIRE(all_died(count_cleared(count), count));
}

TEST_F(each, a_value_does_not_keep_its_key)
{
	for (int old = 0; old < 2; old++) {
		check_table(4, old);
		check_table(300, old);
		check_table(sized(96000), old);
	}
}

/* With the key on a clean page, only the value's page is scanned. */
TEST_F(each, young_values_of_old_keys)
{
	const size_t count = 4 * PAGE_WORDS;

	make_table(count);
	fill_table(count);
	for (size_t i = 0; i < count; i++)
		entry_at(i)->key = keys()[0];
	shake(arena);
	for (size_t i = 0; i < count; i++) {
		void *value;

		if ((uintptr_t)&entry_at(i)->value % PAGE >= 2 * WORD)
			continue;
		collect(arena, GCA_MINOR);
		value = box(new_node(arena, i));
		entry_at(i)->value = value;
		collect_afresh(GCA_MINOR);
		churn(arena, KIB(16));
		ASSERT_TRUE(node_is(unbox(entry_at(i)->value), i));
	}
}

TEST_F(each, a_key_that_is_no_object_never_dies)
{
	void *const odd_keys[] = { NULL, (void *)8, box(outside(NODE)) };

	make_table(COUNT_OF(odd_keys));
	for (size_t i = 0; i < COUNT_OF(odd_keys); i++) {
		void *value = box(new_sparse_node(arena, i));

		*entry_at(i) = (struct entry){ odd_keys[i], i, value };
	}
	shake(arena);
	for (size_t i = 0; i < COUNT_OF(odd_keys); i++) {
		ASSERT_EQ(odd_keys[i], entry_at(i)->key);
		ASSERT_TRUE(node_is(unbox(entry_at(i)->value), i));
	}
}

/* Where a chain's link lies. Tables are scanned from their start. */
typedef size_t placement(size_t link, size_t count);

static size_t backwards(size_t link, size_t count)
{
	return count - 1 - link;
}

static size_t scattered(size_t link, size_t count)
{
	const size_t prime = 1000003;

	return link * prime % count;
}

/* Mostly nodes; but also plain data, large objects and a huge one. */
static void *new_key(size_t link)
{
	const size_t size = link == 40	      ? MIB(3) :
			    link % 1000 == 20 ? KIB(20) :
			    link % 10 == 5    ? NODE :
						0;
	struct node *key = size ? gca_new_bytes(arena, size) :
				  new_node(arena, link);

	REQUIRE(key);
	key->key = link;
	key->seal = scramble(link);
	return box(key);
}

/* Each link's value is the next one's key. Until the end, all are held strongly. */
static NOINLINE void make_chain(size_t count, placement *place)
{
	root[KEYS] = box(gca_new_pointers(arena, count + 1));
	for (size_t link = 0; link <= count; link++) {
		void *key = new_key(link);

		keys()[link] = key;
	}
	make_table(count);
	for (size_t link = 0; link < count; link++)
		*entry_at(place(link, count)) =
			(struct entry){ keys()[link], link, keys()[link + 1] };
	root[FIRST_KEY] = keys()[0];
	memset(keys(), 0, (count + 1) * WORD);
}

static NOINLINE void require_links(size_t links, size_t count, placement *place)
{
	void *key = root[FIRST_KEY];

	for (size_t link = 0; link < links; link++) {
		const struct entry *entry = entry_at(place(link, count));

		REQUIRE(entry->key == key);
		key = entry->value;
		REQUIRE(node_is(unbox(key), link + 1));
		REQUIRE(!gca_pin(arena, unbox(key)));
		REQUIRE(!gca_unpin(arena, unbox(key)));
	}
}

static void check_chain(size_t count, placement *place)
{
	make_chain(count, place);
	shake(arena);
	require_links(count, count, place);
	*entry_at(place(count / 2, count)) = (struct entry){ 0 };
	collect_afresh(GCA_FULL);
	require_links(count / 2, count, place);
	/* One stale word would keep all the rest. */
	REQUIRE(chosen.roots == GCA_ROOTS_AUTO ||
		count_cleared(count) == count - count / 2);
}

TEST_F(each, chains_in_adverse_order)
{
	check_chain(3, backwards);
	check_chain(sized(32000), backwards);
	check_chain(sized(32000), scattered);
}

/* More than the mark stacks hold, and so they overflow while keys are watched. */
TEST_F(each, a_wide_value_ends_a_chain)
{
	const size_t links = 10, width = chosen.checked ? 24000 : 48000;

	root[FRESH] = box(gca_new_pointers(arena, width));
	for (size_t i = 0; i < width; i++) {
		void *node = box(new_node(arena, i));

		((void **)unbox(root[FRESH]))[i] = node;
	}
	make_chain(links, backwards);
	root[KEYS] = box(gca_new_array(arena, &table_type, width));
	for (size_t i = 0; i < width; i++) {
		void *value = box(new_node(arena, ~i));
		struct table *side = unbox(root[KEYS]);

		side->entries[i].value = value;
		side->entries[i].key = ((void **)unbox(root[FRESH]))[i];
	}
	entry_at(0)->value = root[FRESH];
	root[FRESH] = NULL;
	shake(arena);
	for (size_t i = 0; i < width; i++) {
		const struct table *side = unbox(root[KEYS]);

		ASSERT_TRUE(node_is(unbox(side->entries[i].key), i));
		ASSERT_TRUE(node_is(unbox(side->entries[i].value), ~i));
	}
}

TEST(a_chain_is_scanned_a_few_times_and_not_when_old)
{
	const size_t count = scaled(40000);

	boxed_entries = true;
	start_chosen((struct gca_options){ 0 });
	make_chain(count, scattered);
	scans = 0;
	collect(arena, GCA_FULL);
	ASSERT_LE((size_t)scans, 8 * count);
	collect(arena, GCA_MINOR);
	scans = 0;
	churn(arena, KIB(256));
	collect(arena, GCA_MINOR);
	ASSERT_EQ(backend_is(arena, "none"), scans > 0);
	require_links(count, count, scattered);
}

TEST(a_chain_needs_no_memory)
{
	const size_t count = 1200;

	boxed_entries = true;
	start_chosen((struct gca_options){ 0 });
	make_chain(count, scattered);
	scrub_stack();
	require_links(count, count, scattered);
	set_limit(RLIMIT_AS, mapped_bytes());
	scans = 0;
	collect(arena, GCA_FULL);
	set_limit(RLIMIT_AS, RLIM_INFINITY);
	/* That it took many rounds shows that it had none. */
	ASSERT_GT((size_t)scans, 8 * count);
	require_links(count, count, scattered);
}

TEST_HARNESS_MAIN
