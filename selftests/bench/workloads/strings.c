// SPDX-License-Identifier: GPL-2.0
/*
 * Objects of mixed sizes, from a few bytes to a megabyte: makes arrays of
 * words, joins them in a buffer that grows by resizing, and keeps some of the
 * results for a while.
 */
#include <string.h>

#include "../workload.h"

enum { TEXTS = 600000, KEPT = 20000, KEEP_EVERY = 4, MAX_WORD = 48 };

/* Each doubling of the number of words, up to this many, is half as likely. */
enum { MAX_DOUBLINGS = 13, BASE_WORDS = 4 };

struct string {
	size_t length;
	char bytes[];
};

GCA_TYPE(string_type, struct string, GCA_TAIL_DATA(bytes));

/* A word is a run of the byte that gives its length, so a text checks itself. */
static struct string *make_word(uint64_t random)
{
	size_t length = 1 + below(random, MAX_WORD);
	struct string *word = NEW_ARRAY(string_type, length);

	word->length = length;
	memset(word->bytes, (int)length, length);
	return word;
}

static struct string *join_and_drop(struct string **words, size_t count)
{
	size_t capacity = MAX_WORD, length = 0;
	struct string *text = NEW_ARRAY(string_type, capacity);

	for (size_t i = 0; i < count; i++) {
		if (length + words[i]->length > capacity) {
			capacity *= 2;
			text = RESIZE(text, string_type, capacity);
		}
		memcpy(text->bytes + length, words[i]->bytes, words[i]->length);
		length += words[i]->length;
		discard(words[i]);
	}
	discard(words);
	text->length = length;
	return RESIZE(text, string_type, length);
}

static struct string *make_text(uint64_t random)
{
	size_t least = BASE_WORDS
		       << __builtin_ctzll(random | 1 << MAX_DOUBLINGS);
	size_t count = least + below(random, least);
	struct string **words = NEW_POINTERS(count);

	for (size_t i = 0; i < count; i++)
		words[i] = make_word(scramble(random + i));
	return join_and_drop(words, count);
}

static size_t check_and_drop(struct string *text)
{
	size_t at = 0;

	if (!text)
		return 0;
	while (at < text->length) {
		size_t length = (uint8_t)text->bytes[at];

		at += length;
		CHECK(length && at <= text->length);
		CHECK((uint8_t)text->bytes[at - 1] == length);
	}
	discard(text);
	return at;
}

uint64_t workload_run(void)
{
	size_t slots = scaled(KEPT), made = 0, checked = 0;
	struct string **kept = NEW_POINTERS(slots);

	for (size_t i = scaled(TEXTS); i; i--) {
		struct string *text = make_text(scramble(i));

		made += text->length;
		if (i % KEEP_EVERY == 0) {
			size_t slot = below(scramble(~i), slots);
			struct string *older = kept[slot];

			kept[slot] = text;
			text = older;
		}
		checked += check_and_drop(text);
	}
	for (size_t slot = 0; slot < slots; slot++)
		checked += check_and_drop(kept[slot]);
	CHECK(checked == made);
	return made;
}
