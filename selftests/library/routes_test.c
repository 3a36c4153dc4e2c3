// SPDX-License-Identifier: GPL-2.0
/* A minor collection sees a pointer by whatever route it was written. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "harness.h"

static void copy_through_pipe(void *to, const void *from, size_t size)
{
	int ends[2];

	REQUIRE(!pipe(ends));
	REQUIRE(write(ends[1], from, size) == (ssize_t)size);
	REQUIRE(read(ends[0], to, size) == (ssize_t)size);
	close(ends[0]);
	close(ends[1]);
}

static void copy_between_processes(void *to, const void *from, size_t size)
{
	const struct iovec source = { (void *)from, size };
	const struct iovec target = { to, size };

	REQUIRE(process_vm_writev(getpid(), &source, 1, &target, 1, 0) ==
		(ssize_t)size);
}

static void poke(pid_t tracee, void **to, void *const *from, size_t count)
{
	REQUIRE(!ptrace(PTRACE_SEIZE, tracee, NULL, NULL));
	REQUIRE(!ptrace(PTRACE_INTERRUPT, tracee, NULL, NULL));
	REQUIRE(waitpid(tracee, NULL, 0) == tracee);
	for (size_t i = 0; i < count; i++)
		REQUIRE(!ptrace(PTRACE_POKEDATA, tracee, &to[i], from[i]));
	REQUIRE(!ptrace(PTRACE_DETACH, tracee, NULL, NULL));
}

static void copy_as_debugger(void *to, const void *from, size_t size)
{
	pid_t tracer;

	/* Fails where Yama is absent, and then is not needed. */
	prctl(PR_SET_PTRACER, getpid());
	/* Unlike fork(), this cannot collect, so the objects stay young. */
	tracer = _Fork();
	REQUIRE(tracer >= 0);
	if (!tracer) {
		poke(getppid(), to, from, size / WORD);
		_exit(EXIT_SUCCESS);
	}
	require_success(tracer);
}

/* Direct I/O takes whole pages, so the file gets what lies around @to as well. */
static void copy_by_direct_io(void *to, const void *from, size_t size)
{
	const size_t offset = (uintptr_t)to % PAGE;
	char *pages = (char *)to - offset;
	char image[2 * PAGE] __attribute__((aligned(PAGE)));
	/* In the current folder, as TMPDIR may have no real direct I/O. */
	char path[] = "direct-XXXXXX";
	int file = mkostemp(path, O_DIRECT);

	REQUIRE(file >= 0 && !unlink(path));
	memcpy(image, pages, sizeof(image));
	memcpy(image + offset, from, size);
	REQUIRE(write(file, image, sizeof(image)) == sizeof(image));
	explicit_bzero(image, sizeof(image));
	REQUIRE(pread(file, pages, sizeof(image), 0) == sizeof(image));
	close(file);
}

TEST_F(modes, pointers_written_by_memcpy)
{
	check_route(copy_plainly);
}

TEST_F(modes, pointers_written_by_the_kernel)
{
	check_route(copy_through_pipe);
}

TEST_F(modes, pointers_written_by_process_vm_writev)
{
	check_route(copy_between_processes);
}

TEST_F(modes, pointers_written_by_ptrace)
{
	check_route(copy_as_debugger);
}

TEST_F(modes, pointers_written_by_direct_io)
{
	check_route(copy_by_direct_io);
}

TEST_HARNESS_MAIN
