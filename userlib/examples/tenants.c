// SPDX-License-Identifier: MIT
/*
 * A host that runs scripts for many tenants. Each has an arena with its own limit
 * and rights, and each step of its script is a verb and a word.
 *
 * The host keeps a tenant only through a wrapper for its state. When it cuts that,
 * the arena ends, and the files that the script left open are closed.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <gcarena.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define MAY_READ_FILES (GCA_MAY_OPEN | GCA_MAY_READ | GCA_MAY_CLOSE)
#define MAY_USE_FILES (MAY_READ_FILES | GCA_MAY_WRITE)
/* What an open file counts for, so that forgotten ones are collected in time. */
#define FILE_WEIGHT (MIB / 16)

enum { TENANTS = 100, WORD_BYTES = 32 };

static const struct plan {
	const char *name;
	uint64_t rights;
	size_t limit;
	const char *script;
} plans[] = {
	{ "author", MAY_USE_FILES, 2 * MIB,
	  "create notes write hello create draft keep 20000" },
	{ "reader", MAY_READ_FILES, 2 * MIB, "open notes read 5" },
	{ "vandal", MAY_READ_FILES, 2 * MIB, "open notes write oops" },
	{ "guest", GCA_MAY_NOTHING, 2 * MIB, "keep 10 open notes" },
	{ "hoarder", GCA_MAY_NOTHING, MIB / 2, "keep 1000000" },
};

#define PLANS (sizeof(plans) / sizeof(plans[0]))

struct record {
	struct record *next;
	long number;
};

struct state {
	struct record *records;
	gca_resource file;
};

/* The host's view of a tenant. Each is in a compartment of its own. */
struct account {
	void *state; /* a wrapper */
	char *result;
};

GCA_TYPE(record_type, struct record, next);
GCA_TYPE(state_type, struct state, records, GCA_RESOURCE(file));
GCA_TYPE(account_type, struct account, state, result);

static char folder_name[] = { "/tmp/tenants.XXXXXX" };
static int folder, files_opened, files_closed;

/* Every tenant inherits these two from the host, which keeps it in the folder. */
static int open_in_folder(gca_arena *arena, const char *name, int flags,
			  mode_t mode)
{
	int file = openat(folder, basename(name), flags | O_CLOEXEC, mode);

	(void)arena;
	files_opened += file >= 0;
	return file;
}

static int close_and_count(gca_arena *arena, int file)
{
	files_closed++;
	return gca_default_io.close(arena, file);
}

/* A resource's address is never NULL, so it is the descriptor plus one. */
static void release_file(gca_arena *arena, void *address)
{
	gca_close(arena, (int)(intptr_t)address - 1);
}

static const gca_resource_tag file_tag = { "file", release_file };

/* A running script. Its objects move, so it holds its state through a handle. */
struct run {
	gca_arena *arena;
	struct state **state;
	char output[2 * WORD_BYTES];
};

static int current_file(const struct run *run)
{
	return (int)(intptr_t)gca_resource_get(run->arena, &(*run->state)->file,
					       &file_tag) -
	       1;
}

/* The file that was current is left for the collector to close. */
static int open_file(struct run *run, const char *name, int flags)
{
	int file = gca_open(run->arena, name, flags, 0600);
	void *address = (void *)((intptr_t)file + 1);

	if (file < 0)
		return -1;
	if (!gca_resource_set(run->arena, &(*run->state)->file, &file_tag,
			      address, FILE_WEIGHT))
		return 0;
	release_file(run->arena, address);
	return -1;
}

static int keep_records(struct run *run, long count)
{
	for (long number = 0; number < count; number++) {
		struct record *record = gca_new(run->arena, &record_type);

		if (!record)
			return -1;
		*record = (struct record){ (*run->state)->records, number };
		(*run->state)->records = record;
	}
	return 0;
}

/* Negative on failure, with errno set. */
static ssize_t step(struct run *run, const char *verb, const char *word)
{
	long number = strtol(word, NULL, 10);

	if (!strcmp(verb, "create"))
		return open_file(run, word, O_WRONLY | O_CREAT | O_TRUNC);
	if (!strcmp(verb, "open"))
		return open_file(run, word, O_RDONLY);
	if (!strcmp(verb, "write"))
		return gca_write(run->arena, current_file(run), word,
				 strlen(word));
	if (!strcmp(verb, "read") && number >= 0 && number < WORD_BYTES)
		return gca_read(run->arena, current_file(run), run->output,
				(size_t)number);
	if (!strcmp(verb, "keep"))
		return keep_records(run, number);
	errno = EINVAL;
	return -1;
}

static void interpret(struct run *run, const char *script)
{
	char verb[WORD_BYTES], word[WORD_BYTES];

	for (int length;
	     sscanf(script, "%31s %31s%n", verb, word, &length) == 2;
	     script += length) {
		if (step(run, verb, word) < 0) {
			snprintf(run->output, sizeof(run->output),
				 "%s failed: %m", verb);
			(*run->state)->records = NULL;
			return;
		}
	}
}

static void *need(void *result)
{
	if (!result)
		err(EXIT_FAILURE, "gcarena");
	return result;
}

/* As a compiler would say it: the state lasts, and records are stored in it. */
static void declare_sites(gca_arena *arena)
{
	gca_node state = gca_site_node(arena, &state_type);

	if (gca_declare_old(arena, state) ||
	    gca_declare_store(arena, state,
			      gca_site_node(arena, &record_type)) ||
	    gca_propagate(arena))
		err(EXIT_FAILURE, "declaring sites");
}

/* Runs the plan's script in a new arena, and fills in the account. */
static void serve(gca_arena *host, const struct plan *plan,
		  struct account **account)
{
	const struct gca_options options = { .parent = host,
					     .rights = plan->rights,
					     .heap_limit = plan->limit };
	struct run run = { .arena = need(gca_arena_create(GCA_ROOTS_EXACT,
							  &options)) };
	void *text, *wrapped;

	declare_sites(run.arena);
	run.state = need(
		gca_handle(run.arena, need(gca_new(run.arena, &state_type))));
	interpret(&run, plan->script);

	/* A string is copied to the host, and the state is wrapped. */
	text = need(gca_new_array(run.arena, &gca_string, sizeof(run.output)));
	wrapped = need(
		gca_wrap(host, memcpy(text, run.output, sizeof(run.output))));
	(*account)->result = wrapped;
	wrapped = need(gca_wrap(host, *run.state));
	(*account)->state = wrapped;
	gca_arena_release(run.arena);
}

static void print_account(const char *name, struct account *const *account)
{
	const struct state *state = need(gca_unwrap((*account)->state));
	const struct record *last = state->records;

	printf("%s: %ld records, \"%s\"\n", name, last ? last->number + 1 : 0,
	       (*account)->result);
}

static void remove_folder(void)
{
	unlinkat(folder, "notes", 0);
	unlinkat(folder, "draft", 0);
	rmdir(folder_name);
}

int main(void)
{
	static const struct gca_io io = { .open = open_in_folder,
					  .close = close_and_count };
	static struct account *accounts[TENANTS];
	const struct gca_options options = { .rights = MAY_USE_FILES,
					     .io = &io };
	gca_arena *host = need(gca_arena_create(GCA_ROOTS_EXACT, &options));

	if (!mkdtemp(folder_name))
		err(EXIT_FAILURE, "%s", folder_name);
	folder = open(folder_name, O_DIRECTORY | O_CLOEXEC);
	if (folder < 0 || atexit(remove_folder) ||
	    gca_root_add(host, accounts, TENANTS))
		err(EXIT_FAILURE, "starting");

	for (size_t i = 0; i < TENANTS; i++) {
		gca_compartment *compartment =
			need(gca_compartment_create(host));

		need(gca_compartment_enter(compartment));
		gca_compartment_release(compartment);
		accounts[i] = need(gca_new(host, &account_type));
		serve(host, &plans[i % PLANS], &accounts[i]);
	}
	for (size_t i = 0; i < PLANS; i++)
		print_account(plans[i].name, &accounts[i]);

	gca_collect_together(&host, 1);
	printf("%d tenants opened %d files, and still have %d\n", TENANTS,
	       files_opened, files_opened - files_closed);

	for (size_t i = 0; i < TENANTS; i++)
		gca_cut(accounts[i]->state);
	gca_collect(host, GCA_MINOR);
	printf("once they are cut off: %d\n", files_opened - files_closed);
	if (!gca_unwrap(accounts[0]->state))
		printf("unwrapping one: %m\n");
	gca_arena_destroy(host);
	return 0;
}
