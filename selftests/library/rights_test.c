// SPDX-License-Identifier: GPL-2.0
/* An arena's rights, and its I/O functions. */
#include <fcntl.h>
#include <sys/mman.h>

#include "harness.h"

#define MAY_ALL_IO (GCA_MAY_OPEN | GCA_MAY_READ | GCA_MAY_WRITE | GCA_MAY_CLOSE)

static char path[32];
static char calls[16];
static int ends[2];

static void make_file(void)
{
	int file = memfd_create("rights", MFD_CLOEXEC);

	REQUIRE(file >= 0 && write(file, "text", 4) == 4);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
}

static const struct gca_io *note(char call)
{
	calls[strlen(calls)] = call;
	return &gca_default_io;
}

static int noted_open(gca_arena *heap, const char *name, int flags, mode_t mode)
{
	return note('o')->open(heap, name, flags, mode);
}

static ssize_t noted_read(gca_arena *heap, int file, void *buffer, size_t size)
{
	return note('r')->read(heap, file, buffer, size);
}

static ssize_t noted_write(gca_arena *heap, int file, const void *buffer,
			   size_t size)
{
	return note('w')->write(heap, file, buffer, size);
}

static int noted_close(gca_arena *heap, int file)
{
	return note('c')->close(heap, file);
}

static const struct gca_io noted = { noted_open, noted_read, noted_write,
				     noted_close };

static gca_arena *child_of(gca_arena *parent, uint64_t rights,
			   const struct gca_io *io)
{
	return gca_arena_create(GCA_ROOTS_EXACT,
				&(struct gca_options){ .parent = parent,
						       .rights = rights,
						       .io = io });
}

static void use_file(gca_arena *heap)
{
	int file = gca_open(heap, path, O_RDWR, 0);
	char text[4];

	REQUIRE(gca_read(heap, file, text, 4) == 4 && !memcmp(text, "text", 4));
	REQUIRE(gca_write(heap, file, "more", 4) == 4);
	REQUIRE(!gca_close(heap, file));
	REQUIRE(FAILS(gca_close(heap, file), -1, EBADF));
}

TEST_F(modes, overridden_functions_see_every_call)
{
	gca_arena *tenant = child_of(arena, 0, &noted);

	make_file();
	use_file(arena);
	ASSERT_STREQ("", calls);
	use_file(gca_arena_of(new_node(tenant, 0)));
	ASSERT_STREQ("orwcc", calls);
}

TEST(functions_are_copied_and_inherited_one_by_one)
{
	struct gca_io io = { .open = noted_open };
	gca_arena *parent = child_of(NULL, MAY_ALL_IO, &io), *child;

	io = (struct gca_io){ .write = noted_write };
	child = child_of(parent, 0, &io);
	gca_arena_destroy(parent);
	make_file();
	use_file(child);
	ASSERT_STREQ("ow", calls);
	ASSERT_EQ(MAY_ALL_IO, gca_rights(child));
}

TEST(a_call_without_its_right_reaches_no_function)
{
	gca_arena *none = child_of(NULL, GCA_MAY_NOTHING, &noted);
	gca_arena *reader = child_of(NULL, GCA_MAY_OPEN | GCA_MAY_READ, &noted);
	gca_arena *writer =
		child_of(NULL, GCA_MAY_OPEN | GCA_MAY_WRITE, &noted);
	gca_arena *closed = child_of(NULL, MAY_ALL_IO & ~GCA_MAY_OPEN, &noted);
	static const int writing[] = { O_WRONLY, O_RDWR, O_TRUNC, O_CREAT };
	char text[4];
	int file;

	make_file();
	file = open(path, O_RDWR);
	ASSERT_EQ(0, gca_rights(none));
	ASSERT_TRUE(FAILS(gca_open(closed, path, O_RDONLY, 0), -1, EACCES));
	for (size_t i = 0; i < COUNT_OF(writing); i++)
		ASSERT_TRUE(FAILS(gca_open(reader, path, writing[i], 0600), -1,
				  EACCES));
	ASSERT_TRUE(FAILS(gca_open(writer, path, O_RDONLY, 0), -1, EACCES));
	ASSERT_TRUE(FAILS(gca_open(writer, path, O_RDWR, 0), -1, EACCES));
	ASSERT_TRUE(FAILS(gca_read(writer, file, text, 4), -1, EACCES));
	ASSERT_TRUE(FAILS(gca_write(reader, file, "oops", 4), -1, EACCES));
	ASSERT_TRUE(FAILS(gca_close(none, file), -1, EACCES));
	ASSERT_TRUE(FAILS(gca_close(gca_arena_of(text), file), -1, EINVAL));
	ASSERT_STREQ("", calls);
	ASSERT_EQ(4, gca_read(reader, file, text, 4));
	ASSERT_EQ(0, memcmp(text, "text", 4));
	ASSERT_LE(0, gca_open(reader, path, O_RDONLY, 0));
	ASSERT_LE(0, gca_open(writer, path, O_WRONLY | O_TRUNC, 0));
}

TEST(rights_only_narrow)
{
	const uint64_t some = GCA_MAY_READ | GCA_MAY_OWN << 46;
	gca_arena *parent = child_of(NULL, some | GCA_MAY_OPEN, NULL);
	gca_arena *child = child_of(parent, some, NULL);
	gca_arena *grandchild = child_of(child, 0, NULL);

	ASSERT_EQ(~GCA_MAY_NOTHING, gca_rights(child_of(NULL, 0, NULL)));
	ASSERT_TRUE(FAILS(child_of(child, GCA_MAY_OPEN, NULL), NULL, EPERM));
	ASSERT_TRUE(FAILS(gca_rights_narrow(child, GCA_MAY_OPEN), -1, EPERM));
	ASSERT_EQ(some, gca_rights(grandchild));
	gca_arena_destroy(child);
	ASSERT_EQ(0, gca_rights_narrow(parent, GCA_MAY_READ | GCA_MAY_OPEN));
	ASSERT_EQ(GCA_MAY_READ, gca_rights(grandchild));
	ASSERT_TRUE(FAILS(gca_rights_narrow(parent, some), -1, EPERM));
	ASSERT_EQ(0, gca_rights_narrow(grandchild, GCA_MAY_NOTHING));
	ASSERT_EQ(0, gca_rights(grandchild));
	ASSERT_EQ(GCA_MAY_READ | GCA_MAY_OPEN, gca_rights(parent));
}

static void collect_then_write(size_t index)
{
	shake(arena);
	REQUIRE(write(ends[1], "text", 4) == 4);
}

TEST_F(exact, a_read_lets_collections_run_and_keeps_its_buffer)
{
	set_deadline(DEADLOCK_SECONDS);
	ASSERT_EQ(0, pipe(ends));
	root[0] = gca_new_bytes(arena, 16);
	ASSERT_EQ(0, gca_read(arena, ends[0], (char *)root[0] + 16, 0));
	start_threads(1, collect_then_write);
	ASSERT_EQ(4, gca_read(arena, ends[0], (char *)root[0] + 4, 4));
	finish_threads();
	ASSERT_STREQ("text", (char *)root[0] + 4);
	drop_roots();
	ASSERT_EQ(0, live_bytes(arena));
}

static void *read_for_ever(void *unused)
{
	gca_read(arena, ends[0], gca_new_bytes(arena, 16), 16);
	return unused;
}

TEST_F(exact, a_cancelled_read_lets_go_of_its_buffer)
{
	pthread_t reader;

	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(0, pthread_create(&reader, NULL, read_for_ever, NULL));
	ASSERT_EQ(0, pthread_cancel(reader));
	join_thread(reader);
	ASSERT_EQ(16, stats(arena).bytes_allocated);
	ASSERT_EQ(0, live_bytes(arena));
}

static void *write_from_root(void *unused)
{
	REQUIRE(gca_write(arena, ends[1], root[0], 4) == 4);
	return unused;
}

TEST_F(exact, a_blocking_region_may_write_from_a_pinned_object)
{
	ASSERT_EQ(0, pipe(ends));
	root[0] = gca_new_bytes(arena, 16);
	ASSERT_EQ(0, gca_pin(arena, root[0]));
	gca_blocking(write_from_root, NULL);
}

TEST_HARNESS_MAIN
