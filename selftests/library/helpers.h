/* SPDX-License-Identifier: GPL-2.0 */
/* What the library's tests share. Each test runs in a process of its own. */
#ifndef SELFTESTS_LIBRARY_HELPERS_H
#define SELFTESTS_LIBRARY_HELPERS_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include <gcarena.h>

#define KIB(count) ((size_t)(count) << 10)
#define MIB(count) ((size_t)(count) << 20)
#define GIB(count) ((size_t)(count) << 30)
#define PAGE KIB(4)
#define WORD sizeof(void *)
#define PAGE_WORDS (PAGE / WORD)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NOINLINE __attribute__((noinline))

/* The harness's assertions work only in a test's own function and thread. */
#define REQUIRE(condition) \
	((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

/* Whether @call returns @result and sets errno to @error. */
#define FAILS(call, result, error) \
	(errno = 0, (call) == (result) && errno == (error))

_Noreturn void fail(const char *file, int line, const char *condition);

/* Settings and data */

uint64_t setting(const char *variable, uint64_t fallback);
/* Divides by KSELFTEST_SHRINK, which an emulated guest sets. */
size_t scaled(size_t amount);

uint64_t scramble(uint64_t value);
uint64_t random_below(uint64_t *state, uint64_t bound);

/* Zeroed memory that no collection scans. */
void *outside(size_t size);
void fill(void *memory, size_t size, uint64_t seed);
bool is_filled(const void *memory, size_t size, uint64_t seed);
bool is_zero(const void *memory, size_t size);
/* Sorts @numbers, and says whether they all differ and none is zero. */
bool are_identities(uint64_t *numbers, size_t count);

/* Arenas */

enum { ROOT_COUNT = 256 };

/* Set by start(). The slots are registered only under exact roots. */
extern gca_arena *arena;
extern void *root[ROOT_COUNT];

/* Fails the test if the backend is not the one that GCARENA_BACKEND names. */
gca_arena *create_arena(enum gca_roots roots,
			const struct gca_options *options);
void start(enum gca_roots roots, const struct gca_options *options);
void enable_check(void);

struct gca_stats stats(gca_arena *heap);
uint64_t collections(gca_arena *heap);
bool backend_is(gca_arena *heap, const char *name);
void collect(gca_arena *heap, enum gca_collection kind);
uint64_t live_bytes(gca_arena *heap);
/* Allocates garbage, which overwrites any node that was freed by mistake. */
void churn(gca_arena *heap, size_t bytes);
/* Runs each kind of collection, with churn after it. */
void shake(gca_arena *heap);

/* An encoding, and what to add to an address to make it a pointer or not. */
struct boxing {
	struct gca_encoding encoding;
	uint64_t pointer_bits;
	uint64_t impostor_bits;
};

extern const struct boxing unboxed, low_tags, nan_boxed, tagged_nan_boxed;

/* Objects. A slot is a root, a handle or, under automatic roots, a local. */

struct node {
	struct node *next;
	void *item;
	uint64_t key;
	uint64_t seal;
};

GCA_TYPE(node_type, struct node, next, item);

#define NODE sizeof(struct node)

struct node *new_node(gca_arena *heap, uint64_t key);
/* Follows enough garbage that compaction finds its block worth emptying. */
struct node *new_sparse_node(gca_arena *heap, uint64_t key);
bool node_is(const struct node *node, uint64_t key);

/* Makes a list whose keys count up from @key. */
void build_list(gca_arena *heap, void **slot, size_t length, uint64_t key);
bool list_is(const struct node *node, size_t length, uint64_t key);

/* Stores a sparse node with key n in each root[n]. */
void scatter_roots(void);
/* Returns a copy that no collection sees or updates. */
void **snapshot(void *const *slots, size_t count);
size_t count_changed(void *const *slots, void *const *before, size_t count);

/* Stores a new node, with its index as key, in the array that *@slot holds. */
void store_node(void **slot, size_t index);

/* Makes an old table in root[0], none of whose pages counts as written. */
void **new_old_table(size_t pages);
/* Has @copy write young pointers to clean old pages, and requires them seen. */
void check_route(void (*copy)(void *to, const void *from, size_t size));
void copy_plainly(void *to, const void *from, size_t size);

/*
 * Adds objects of @size to a chain from each root, until they come to @most
 * bytes or none can be had. Returns their total.
 */
size_t hoard(size_t size, size_t most);
size_t count_chained(void);
/* Clears the roots. A stale word can then keep only a few of the chains. */
void drop_roots(void);

/* The process */

/* The number after @label, at the start of a line of the file. */
size_t read_figure(const char *path, const char *label);
size_t resident_bytes(void);
/* PSS, in which a page with several mappings counts once. */
size_t proportional_bytes(void);
size_t mapped_bytes(void);
size_t count_mappings(void);
size_t count_inheritable_descriptors(void);
void set_limit(int resource, size_t value);
/* For tests that fail by hanging, and pass in a few seconds even when emulated. */
enum { DEADLOCK_SECONDS = 30 };
/* Kills the process then, even if its threads hang with signals blocked. */
void set_deadline(uint64_t seconds);
/* Wipes the addresses that finished calls left on the stack. */
void scrub_stack(void);

struct outcome {
	int status;
	char message[4096]; /* the child's standard error */
};

struct outcome run_child(void (*body)(void));
pid_t start_child(void (*body)(void));
/* Waits in a blocking region. */
void require_success(pid_t child);

/* Threads. One group runs at a time. */

void start_threads(size_t count, void (*work)(size_t index));
/* Makes keep_running() false, then joins the group in a blocking region. */
void finish_threads(void);
/* Runs @count collections, every @period-th compacting, then finishes them. */
void collect_beside_threads(size_t count, size_t period);
/* Stops @count threads many times; each advances the stage once it is at work. */
void race_collections_with(size_t count, void (*work)(size_t index));
bool keep_running(void);
void join_thread(pthread_t thread);
void nap(void);

/* One counter by which threads take turns. */
void advance_stage(void);
size_t current_stage(void);
void block_until_stage(size_t wanted);
/* Waits with no word to the library, as a thread that is busy elsewhere. */
void spin_until_stage(size_t wanted);

#endif /* SELFTESTS_LIBRARY_HELPERS_H */
