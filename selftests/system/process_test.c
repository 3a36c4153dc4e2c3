// SPDX-License-Identifier: GPL-2.0
/* A process without the device, with its memory locked, or dumping core. */
#include <elf.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "guest.h"

enum { NOBODY = 65534 };

static void require_next_backend(int error)
{
	REQUIRE(FAILS(open("/dev/gcarena", O_RDWR), -1, error));
	REQUIRE(!unsetenv("GCARENA_BACKEND"));
	start(GCA_ROOTS_EXACT, NULL);
	REQUIRE(backend_is(arena, "userfaultfd"));
	check_route(copy_plainly);
}

TEST(device_is_absent)
{
	require_guest();
	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount("none", "/dev", "none", MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount("empty", "/dev", "tmpfs", 0, NULL));
	require_next_backend(ENOENT);
}

TEST(device_is_unreadable)
{
	require_guest();
	ASSERT_EQ(0, setgid(NOBODY));
	ASSERT_EQ(0, setuid(NOBODY));
	/* As after exec: /proc/self belongs to the user again. */
	ASSERT_EQ(0, prctl(PR_SET_DUMPABLE, 1));
	require_next_backend(EACCES);
}

/* Locking fills what is mapped, and makes MADV_DONTNEED fail. */
static void use_locked_heap(void)
{
	const size_t length = MIB(2) / NODE;

	check_route(copy_plainly);
	for (uint64_t round = 0; round < 2; round++) {
		build_list(arena, &root[0], length, round);
		root[1] = gca_new_bytes(arena, MIB(4));
		REQUIRE(root[1] && is_zero(root[1], MIB(4)));
		fill(root[1], MIB(4), round);
		shake(arena);
		REQUIRE(list_is(root[0], length, round));
		REQUIRE(is_filled(root[1], MIB(4), round));
		drop_roots();
		collect(arena, GCA_COMPACT);
	}
	/* Addresses that are only reserved took no memory. */
	REQUIRE(KIB(read_figure("/proc/self/status", "VmHWM:")) < MIB(128));
	REQUIRE(stats(arena).heap_bytes <= MIB(2));
}

TEST_F(backend, mlockall_before_the_arena)
{
	ASSERT_EQ(0, mlockall(MCL_CURRENT | MCL_FUTURE));
	start(GCA_ROOTS_EXACT, NULL);
	use_locked_heap();
}

TEST_F(backend, mlockall_after_the_arena)
{
	start(GCA_ROOTS_EXACT, NULL);
	shake(arena);
	ASSERT_EQ(0, mlockall(MCL_CURRENT | MCL_FUTURE));
	use_locked_heap();
}

static void read_at(int file, void *buffer, size_t size, uint64_t offset)
{
	REQUIRE(pread(file, buffer, size, (off_t)offset) == (ssize_t)size);
}

/* Reads what the process that left @core had at @address. */
static void read_dumped(int core, void *buffer, size_t size, void *address)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	size_t index = 0;

	read_at(core, &header, sizeof(header), 0);
	do {
		REQUIRE(index < header.e_phnum);
		read_at(core, &segment, sizeof(segment),
			header.e_phoff + index++ * sizeof(segment));
	} while (segment.p_type != PT_LOAD ||
		 (uintptr_t)address - segment.p_vaddr >= segment.p_filesz);
	read_at(core, buffer, size,
		segment.p_offset + (uintptr_t)address - segment.p_vaddr);
}

enum { DUMPED_LENGTH = 2000 };

static void crash_with_a_list(void)
{
	start(GCA_ROOTS_AUTO, NULL);
	build_list(arena, &root[0], DUMPED_LENGTH, 0);
	shake(arena);
	set_limit(RLIMIT_CORE, RLIM_INFINITY);
	abort();
}

TEST_F(backend, core_dump_shows_the_heap)
{
	char folder[] = "/dev/shm/core-XXXXXX";
	struct stat status;
	struct node node;
	int core;

	ASSERT_TRUE(mkdtemp(folder) && !chdir(folder));
	ASSERT_TRUE(WCOREDUMP(run_child(crash_with_a_list).status));
	core = open("core", O_RDONLY);
	ASSERT_TRUE(core >= 0 && !unlink("core") && !rmdir(folder));

	read_dumped(core, &node.next, WORD, &root[0]);
	for (uint64_t key = 0; key < DUMPED_LENGTH; key++) {
		read_dumped(core, &node, NODE, node.next);
		ASSERT_TRUE(node_is(&node, key));
	}
	/* Addresses that are only reserved take no room. */
	ASSERT_EQ(0, fstat(core, &status));
	EXPECT_LE((size_t)status.st_blocks * 512, MIB(32));
}

TEST_HARNESS_MAIN
