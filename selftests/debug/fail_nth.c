// SPDX-License-Identifier: GPL-2.0
/*
 * Whichever allocation or user copy fails, a call gives a documented result,
 * and memory holds exactly what that result says.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "injection.h"
#include "kselftest_harness.h"
#include "scene.h"

/* A test is up to some hundreds of trials, on a slow kernel in an emulator. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 300

/* Runs @call under injection: zero, or errno if its result is -1. */
#define INJECT(call)                         \
	({                                   \
		bool failed;                 \
		arm();                       \
		failed = (long)(call) == -1; \
		disarm();                    \
		failed ? errno : 0;          \
	})

static unsigned int scene_flags;
static int (*action)(void);

static int act_in_scene(void)
{
	int error;

	set_scene(scene_flags);
	error = action();
	end_scene();
	return error;
}

static const char *fail_each_in_scene(int (*what)(void))
{
	action = what;
	return fail_each(act_in_scene);
}

static void *map_untouched(size_t count)
{
	void *memory = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	REQUIRE(memory != MAP_FAILED);
	return memory;
}

static int try_open(void)
{
	struct gcarena_info result = { .size = sizeof(result) };
	int file, error = INJECT(file = open(GCARENA_DEVICE, O_RDWR));

	REQUIRE(error || !ioctl(file, GCARENA_INFO, &result));
	return error;
}

TEST(opening)
{
	const char *errors = fail_each(try_open);

	/* The one copy, of the path, follows a slab that often grows. */
	if (strcmp(errors, "ENOMEM") != 0)
		EXPECT_STREQ("ENOMEM EFAULT", errors);
}

static int try_mmap(void)
{
	int error = INJECT(fresh.pages = mmap(NULL, (PAGES + 1) * PAGE,
					      PROT_READ | PROT_WRITE,
					      MAP_SHARED, device(), 0));

	if (!error) {
		scribble(&fresh, DIRTY);
		verify(&fresh);
	}
	return error;
}

TEST(mapping)
{
	EXPECT_STREQ("ENOMEM", fail_each(try_mmap));
}

static int try_munmap(void)
{
	int error = INJECT(munmap(used.pages, (PAGES + 1) * PAGE));

	if (!error) {
		REQUIRE(try_commit(used.pages, 1).error == ENXIO);
		used = (struct mapping){ .pages = map(PAGES) };
	}
	return error;
}

static int try_info(void)
{
	struct gcarena_info result = { .size = sizeof(result) };
	int error = INJECT(ioctl(device(), GCARENA_INFO, &result));

	REQUIRE(error || result.total_pages == info().total_pages);
	return error;
}

TEST(querying)
{
	EXPECT_STREQ("EFAULT", fail_each_in_scene(try_info));
}

/* A batch of two entries, with @pages between them. */
static struct outcome inject_batch(unsigned long command, const void *entries,
				   size_t pages)
{
	struct gcarena_batch argument = { .size = sizeof(argument),
					  .entries = (uintptr_t)entries,
					  .count = 2 };
	int error = INJECT(ioctl(device(), command, &argument));

	REQUIRE(error ? argument.done < pages : argument.done == pages);
	return (struct outcome){ error, argument.done };
}

static int try_commit_both(void)
{
	const struct gcarena_range entries[] = { range_of(used.pages, PAGES),
						 range_of(fresh.pages, PAGES) };
	struct outcome outcome =
		inject_batch(GCARENA_COMMIT, entries, 2 * PAGES);
	const uint64_t faults = info().faults;

	for (size_t page = 0; page < outcome.done; page++)
		scribble(page < PAGES ? &used : &fresh, page % PAGES);
	REQUIRE(info().faults == faults);
	return outcome.error;
}

/* Each bitmap is on a page that the kernel has to allocate. */
static int try_harvest(void)
{
	const size_t half = PAGES / 2;
	struct page *bitmaps = map_untouched(2);
	const struct gcarena_harvest entries[] = {
		harvest_of(used.pages, half, bitmaps),
		harvest_of(used.pages + half, half, bitmaps + 1),
	};
	struct outcome outcome = inject_batch(GCARENA_HARVEST, entries, PAGES);

	for (size_t page = 0; page < outcome.done; page++) {
		REQUIRE(bit(bitmaps[page / half].word, page % half) ==
			used.shadows[page].dirty);
		used.shadows[page].dirty = false;
	}
	return outcome.error;
}

static int try_release(void)
{
	const struct gcarena_range entries[] = {
		range_of(used.pages, 1), range_of(used.pages + 1, PAGES - 1)
	};
	struct outcome outcome = inject_batch(GCARENA_RELEASE, entries, PAGES);

	memset(used.shadows, 0, outcome.done * sizeof(*used.shadows));
	return outcome.error;
}

/* Shifted, so that the ranges cross into their next chunks at different pages. */
static int try_move_all(void)
{
	const size_t shift = 3, count = PAGES - shift;
	const struct gcarena_compact entries[] = {
		move_of(fresh.pages + shift, used.pages, 1),
		move_of(fresh.pages + shift + 1, used.pages + 1, count - 1),
	};
	struct outcome outcome = inject_batch(GCARENA_COMPACT, entries, count);
	const size_t bytes = outcome.done * sizeof(*used.shadows);

	memcpy(fresh.shadows + shift, used.shadows, bytes);
	memset(used.shadows, 0, bytes);
	return outcome.error;
}

/* A page that may have aliases gets one from a new chunk; then a hole gets one. */
static int try_meshes(void)
{
	const uint64_t mask[GCARENA_MESH_MASK_WORDS] = { LIVE };
	const size_t last = PAGES - 1;
	const struct gcarena_compact entries[] = {
		mesh_of(used.pages + CLEAN, fresh.pages + last, mask),
		mesh_of(fresh.pages, used.pages + DIRTY, mask),
	};
	struct outcome outcome = inject_batch(GCARENA_COMPACT, entries, 2);

	if (outcome.done > 0)
		note_mesh(used.shadows + CLEAN, fresh.shadows + last);
	if (outcome.done > 1)
		note_mesh(fresh.shadows, used.shadows + DIRTY);
	return outcome.error;
}

/* The program's own faults are repeated until they succeed. */
static int try_faults(void)
{
	arm();
	load(fresh.pages);
	scribble(&fresh, PAGES - 1);
	load(used.pages + UNMAPPED_DIRTY);
	scribble(&used, CLEAN);
	scribble(&used, PATTERN + UNMAPPED_DIRTY);
	scribble(&used, HOLE);
	disarm();
	return 0;
}

/* Notes the kernel's write of one word to @page, or its failure to write. */
static void note_write(struct mapping *mapping, size_t page, uint64_t value,
		       int error)
{
	struct shadow *shadow = &mapping->shadows[page];

	if (!error)
		shadow->contents.word[0] = value;
	/* A page that the kernel got ready to write may count as written. */
	shadow->dirty |= !error || *peek_written(mapping->pages + page, 1);
	update_aliases(shadow);
}

/* A page that must be copied if it is shared, and else a hole. */
static struct mapping *needs_a_page(void)
{
	return scene_flags & SHARED ? &used : &fresh;
}

static int try_read(void)
{
	struct mapping *mapping = needs_a_page();
	const uint64_t value = UINT64_MAX;
	struct baton pipe = baton();
	int error;

	REQUIRE(write(pipe.ends[1], &value, sizeof(value)) == sizeof(value));
	error = INJECT(read(pipe.ends[0], mapping->pages, sizeof(value)));
	note_write(mapping, 0, value, error);
	return error;
}

static int try_remote_write(void)
{
	struct mapping *mapping = needs_a_page();
	uint64_t value = UINT64_MAX;
	struct iovec from = { &value, sizeof(value) };
	struct iovec to = { mapping->pages, sizeof(value) };
	int error = INJECT(process_vm_writev(getpid(), &from, 1, &to, 1, 0));
	const struct shadow *written = mapping->shadows;

	note_write(mapping, 0, value, error);
	/* Such a write knows only the physical page. */
	for (size_t page = 0; page < PAGES; page++)
		if (written->mesh &&
		    mapping->shadows[page].mesh == written->mesh)
			mapping->shadows[page].dirty |= written->dirty;
	return error;
}

/* Whether the child has its copy of @mapping. If not, it has nothing of it. */
static bool inherited(struct mapping *mapping)
{
	if (try_commit(mapping->pages + HOLE, 1).error == ENXIO) {
		REQUIRE(store_in_child(mapping->pages) == -SIGBUS);
		return false;
	}
	verify(mapping);
	scribble(mapping, CLEAN);
	scribble(mapping, DIRTY);
	verify(mapping);
	return true;
}

/* A page under I/O is copied at once. A child does not inherit the countdown. */
static int try_fork(void)
{
	int holder = hold(used.pages + DIRTY), error;
	pid_t child;

	arm();
	child = fork();
	if (!child)
		_exit(inherited(&used) && inherited(&fresh) ? 0 : ENXIO);
	disarm();
	error = child < 0 ? errno : reap(child);
	close(holder);
	return error;
}

TEST(forking)
{
	scene_flags = MESHED;
	EXPECT_STREQ("ENXIO ENOMEM", fail_each_in_scene(try_fork));
}

/* clang-format off */
FIXTURE(pages) {};
FIXTURE_VARIANT(pages) { unsigned int flags; };
FIXTURE_VARIANT_ADD(pages, own) { 0 };
FIXTURE_VARIANT_ADD(pages, shared) { SHARED };
FIXTURE_VARIANT_ADD(pages, shared_meshes) { SHARED | MESHED };
FIXTURE_TEARDOWN(pages) {}
/* clang-format on */

FIXTURE_SETUP(pages)
{
	scene_flags = variant->flags;
}

TEST_F(pages, munmap)
{
	EXPECT_STREQ("", fail_each_in_scene(try_munmap));
}

TEST_F(pages, commit)
{
	EXPECT_STREQ("ENOMEM EFAULT", fail_each_in_scene(try_commit_both));
}

TEST_F(pages, harvest)
{
	EXPECT_STREQ("ENOMEM EFAULT", fail_each_in_scene(try_harvest));
}

TEST_F(pages, release)
{
	EXPECT_STREQ("ENOMEM EFAULT", fail_each_in_scene(try_release));
}

TEST_F(pages, move)
{
	EXPECT_STREQ("ENOMEM EFAULT", fail_each_in_scene(try_move_all));
}

TEST_F(pages, mesh)
{
	EXPECT_STREQ("ENOMEM EFAULT", fail_each_in_scene(try_meshes));
}

TEST_F(pages, faults)
{
	EXPECT_STREQ("", fail_each_in_scene(try_faults));
}

TEST_F(pages, read)
{
	EXPECT_STREQ("EFAULT", fail_each_in_scene(try_read));
}

TEST_F(pages, remote_write)
{
	EXPECT_STREQ("EFAULT", fail_each_in_scene(try_remote_write));
}

/* Shared pages are copied first, as all their holders must have one payer. */
TEST(move_to_another_user)
{
	scene_flags = SHARED | MESHED | TWO_USERS;
	EXPECT_STREQ("ENOMEM EFAULT", fail_each_in_scene(try_move_all));
}

TEST_HARNESS_MAIN
