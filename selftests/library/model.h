/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A shadow of a graph in the heap, kept in malloc's memory. It knows what each
 * word of each object should hold, but no address, as objects move.
 *
 * A new kind of object is a row of forms[], and a role if its words are new.
 */
#ifndef SELFTESTS_LIBRARY_MODEL_H
#define SELFTESTS_LIBRARY_MODEL_H

#include <stdatomic.h>

#include "helpers.h"

enum role {
	ROLE_DATA = 'd',
	ROLE_VALUE = 'v',
	ROLE_RAW = 'r',
	ROLE_END = 'e',
	ROLE_BASE = 'b', /* a raw pointer that the next word lies within */
	ROLE_WITHIN = 'w',
	ROLE_WEAK = 'x',
	ROLE_KEY = 'k', /* of an ephemeron, whose value is the next word */
	ROLE_KEYED = 'y',
	ROLE_HANDLE =
		'h', /* its shadow's bits are the resource's number plus one */
};

struct form {
	const gca_type *type;
	const char *head, *element; /* a role for each word */
};

extern const struct form forms[];
extern const size_t form_count;

/* A word holds @bits, plus the address of @target if there is one. */
struct shadow_word {
	struct shadow *target;
	uint64_t bits;
};

/* A finalizer's data. It outlasts the object's shadow. */
struct will {
	uint64_t identity;
	atomic_bool executed; /* sequentially consistent */
};

struct shadow {
	const struct form *form; /* NULL: this shadow is unused */
	size_t length, head_length, element_length; /* in words */
	struct shadow_word *words;
	uint64_t identity; /* 0 until asked for */
	struct will *will; /* if it has a finalizer */
	bool resizable; /* only its root points to it */
};

/* Good until the next collection point, and only in a local. */
struct reference {
	struct shadow *shadow;
	char *address;
};

enum { WORLD_COUNT = 4 };
enum { WORLD_OBJECTS = 1024, WORLD_ROOTS = 32, WORLD_PINS = 8 };
enum { WORLD_ANCHORS = 128, WORLD_LOANS = 4 };

struct loan {
	gca_loan loan;
	uint64_t bits; /* as for a handle */
};

/* A graph that one thread at a time changes. */
struct world {
	pthread_mutex_t lock;
	gca_compartment *compartment; /* of all its objects */
	struct realm *realm;
	struct loan loans[WORLD_LOANS];
	struct shadow shadows[WORLD_OBJECTS];
	size_t object_count, word_count; /* of the shadows in use */
	uint64_t roots[WORLD_ROOTS];
	struct shadow_word shadow_roots[WORLD_ROOTS];
	struct reference pins[WORLD_PINS];
	/*
	 * Ambiguous roots, in static data. Their objects may not move, but their
	 * pages may be meshed. NULL under exact roots.
	 */
	struct reference *anchors;
	/* Objects that await these keep others, for a time that the model ignores. */
	bool has_finalizers;
	/* Where verify() has met each object. A root, so it follows moves. */
	char *met[WORLD_OBJECTS];
};

static const struct reference nothing;

/* The arena's encoding. */
extern const struct boxing *boxing;

struct world *world_create(enum gca_roots roots);

/* @count is the number of elements. There must be an unused shadow. */
struct shadow *shadow_create(struct world *world, const struct form *form,
			     size_t count);
void shadow_resize(struct world *world, struct shadow *shadow, size_t count);
enum role role_of(const struct shadow *shadow, size_t index);

/* Stores to a word and to its shadow. @target may be empty. */
void store(uint64_t *word, struct shadow_word *shadow, struct reference target,
	   uint64_t bits);
/* Checks a word that has no target, or returns the target. */
struct reference load(const uint64_t *word, const struct shadow_word *shadow);

/* Mutators follow only such words, so that what is unreachable stays so. */
bool is_strong(const struct shadow *shadow, size_t index);

/* Compares all that is reachable, and frees the other shadows. */
void verify(struct world *world);
/* Also requires that weak words have been cleared, where that is certain. */
void verify_after_full_collection(struct world *world);

#endif /* SELFTESTS_LIBRARY_MODEL_H */
