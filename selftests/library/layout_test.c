// SPDX-License-Identifier: GPL-2.0
/* Collections follow exactly the words that a type declares, at any size. */
#include "harness.h"

struct leaf {
	long a, b, c;
};

struct word {
	void *only;
};

struct entry {
	long hash;
	void *key;
	double weight;
};

struct mixed {
	char tag;
	void *value;
	void *fixed[3];
	int small[4];
	void *raw;
	void *grid[2][2];
};

struct widest {
	void *a, *b, *c, *d, *e, *f, *g, *h, *i, *j, *k, *l, *m, *n, *o, *p;
	long gap;
	void *q, *r, *s, *t, *u, *v, *w, *x, *y, *z, *aa, *ab, *ac, *ad, *ae;
	void *af;
};

struct long_struct {
	void *first;
	long gap[70];
	void *middle[3];
	long trailer;
};

struct big {
	void *first;
	long gap[1500];
	void *many[700];
	long more[11];
	void *last;
};

struct vector {
	size_t length;
	void *owner;
	long flags;
	void *items[];
};

struct table {
	void *owner;
	struct entry entries[];
};

struct string {
	void *owner;
	long text[];
};

GCA_TYPE(leaf_type, struct leaf);
GCA_TYPE(word_type, struct word, only);
GCA_TYPE(entry_type, struct entry, key);
GCA_TYPE(mixed_type, struct mixed, grid, value, fixed, GCA_RAW(raw));
GCA_TYPE(widest_type, struct widest, a, b, c, d, e, f, g, h, i, j, k, l, m, n,
	 o, p, q, r, s, t, u, v, w, x, y, z, aa, ab, ac, ad, ae, af);
GCA_TYPE(long_type, struct long_struct, first, middle);
GCA_TYPE(big_type, struct big, first, many, last);
GCA_TYPE(vector_type, struct vector, owner, GCA_TAIL(items));
GCA_TYPE(table_type, struct table, owner, GCA_TAIL_OF(entries, entry_type));
GCA_TYPE(string_type, struct string, owner, GCA_TAIL_DATA(text));

/* clang-format off */

/* The patterns give runs of pointer and data words: "2p1d" is three words. */
STATELESS_FIXTURE(layout) {
	const gca_type *type;
	const char *head, *element;
};

FIXTURE_VARIANT_ADD(layout, pointers) { &gca_pointers, "", "1p" };
FIXTURE_VARIANT_ADD(layout, no_fields) { &leaf_type, "", "3d" };
FIXTURE_VARIANT_ADD(layout, one_word) { &word_type, "", "1p" };
FIXTURE_VARIANT_ADD(layout, three_words) { &entry_type, "", "1d1p1d" };
FIXTURE_VARIANT_ADD(layout, fixed_arrays) { &mixed_type, "", "1d4p2d5p" };
FIXTURE_VARIANT_ADD(layout, most_fields) { &widest_type, "", "16p1d16p" };
FIXTURE_VARIANT_ADD(layout, over_64_words) { &long_type, "", "1p70d3p1d" };
FIXTURE_VARIANT_ADD(layout, over_a_page) { &big_type, "", "1p1500d700p11d1p" };
FIXTURE_VARIANT_ADD(layout, tail) { &vector_type, "1d1p1d", "1p" };
FIXTURE_VARIANT_ADD(layout, tail_of_structs) { &table_type, "1p", "1d1p1d" };
FIXTURE_VARIANT_ADD(layout, tail_of_data) { &string_type, "1p", "1d" };

/* clang-format on */

/* In a longer object only this many words, spread over it, are written. */
enum { MOST_WORDS_WRITTEN = 2500 };

/* The words of the object in root[0]. */
static bool is_pointer[MIB(3) / WORD];
static void *written[MIB(3) / WORD];
static size_t word_count;

static void append_pattern(const char *pattern)
{
	while (*pattern) {
		char *kind;

		for (size_t run = strtoul(pattern, &kind, 10); run; run--)
			is_pointer[word_count++] = *kind == 'p';
		pattern = kind + 1;
	}
}

static size_t next_word(size_t word)
{
	size_t stride = word_count / MOST_WORDS_WRITTEN + 1;

	return word + (word + 2 * stride < word_count ? stride : 1);
}

/* Gives data words a node's address too, which must count for nothing. */
static size_t write_words(void)
{
	size_t pointers = 0;

	for (size_t i = 0; i < word_count; i = next_word(i)) {
		store_node(&root[0], i);
		written[i] = ((void **)root[0])[i];
		pointers += is_pointer[i];
	}
	return pointers;
}

static void check_words(void)
{
	void *const *words = root[0];

	for (size_t i = 0; i < word_count; i = next_word(i))
		REQUIRE(is_pointer[i] ? node_is(words[i], i) :
					words[i] == written[i]);
}

static void check_object(void *object)
{
	uint64_t with_targets, pointers;

	REQUIRE(object && is_zero(object, word_count * WORD));
	root[0] = object;

	/* First the object is young, then old and found by its written pages. */
	for (int age = 0; age < 2; age++) {
		pointers = write_words();
		collect(arena, GCA_MINOR);
		churn(arena, KIB(16));
		check_words();
		collect(arena, GCA_COMPACT);
		check_words();
	}
	with_targets = stats(arena).live_bytes;
	memset(root[0], 0, word_count * WORD);
	REQUIRE(with_targets - live_bytes(arena) == pointers * NODE);
}

FIXTURE_SETUP(layout)
{
	start(GCA_ROOTS_EXACT, NULL);
	append_pattern(variant->head);
}

TEST_F(layout, single)
{
	if (!*variant->head)
		append_pattern(variant->element);
	check_object(gca_new(arena, variant->type));
}

TEST_F(layout, arrays)
{
	static const size_t sizes[] = { 1,	100,	 1000,
					KIB(7), KIB(40), MIB(2) + KIB(40) };
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		do {
			append_pattern(variant->element);
			count++;
		} while (word_count * WORD < sizes[i]);
		check_object(gca_new_array(arena, variant->type, count));
	}
}

TEST_HARNESS_MAIN
