// SPDX-License-Identifier: MIT
/* Choosing a backend, and what all of them do alike. */
#include "backend/backend.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>

#include "base/os.h"
#include "base/report.h"
#include "base/tools.h"

const struct backend *backend;

int backend_map(size_t bytes, size_t alignment, uintptr_t *start)
{
	size_t slack = alignment - PAGE_BYTES;
	char *reserved = mmap(NULL, bytes + PAGE_BYTES + slack, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
			      0);
	size_t lead;
	int error;

	if (reserved == MAP_FAILED)
		return errno;
	*start = align_up((uintptr_t)reserved, alignment);
	lead = *start - (uintptr_t)reserved;
	os_unmap(reserved, lead);
	os_unmap(reserved + lead + bytes + PAGE_BYTES, slack - lead);

	error = backend->map(*start, bytes);
	if (error)
		backend_unmap(*start, bytes);
	else if (backend->watch)
		backend->watch(*start,
			       bytes); /* unwatched pages count as written */
	return error;
}

void backend_unmap(uintptr_t start, size_t bytes)
{
	os_unmap((void *)start, bytes + PAGE_BYTES);
}

/*
 * From the second round on, the CPU's TLB says that the page is dirty already,
 * so a kernel that does not flush it loses the write.
 */
static int probe_tracking(uintptr_t start, size_t bytes)
{
	enum { ROUNDS = 3, SECOND_PAGE_ONLY = 2 };
	const struct gcarena_range range = { start, bytes };
	uint64_t written;
	const struct gcarena_harvest harvest = { start, bytes,
						 (uintptr_t)&written };
	int error = backend->commit(start, bytes, false);

	for (int round = 0; !error && round < ROUNDS; round++) {
		backend->clean(&range, 1);
		/* Atomic only so that the compiler keeps the store. */
		__atomic_store_n((int *)(start + PAGE_BYTES), round,
				 __ATOMIC_RELAXED);
		error = backend->written(&harvest, 1);
		if (!error && written != SECOND_PAGE_ONLY)
			error = EOPNOTSUPP;
	}
	return error;
}

static int try_backend(const struct backend *candidate)
{
	const size_t bytes = 2 * PAGE_BYTES;
	uintptr_t start = 0;
	int error;

	backend = candidate;
	if (!backend->written)
		return 0;
	error = backend->connect();
	if (!error)
		error = backend_map(bytes, PAGE_BYTES, &start);
	if (!error) {
		error = probe_tracking(start, bytes);
		backend_unmap(start, bytes);
	}
	return error;
}

int backend_choose(const char *name)
{
	static const struct {
		const struct backend *backend;
		const char *needs;
	} best_first[] = {
		{ &module_backend,
		  "the gcarena module, and access to " GCARENA_DEVICE },
		{ &userfaultfd_backend,
		  "Linux 6.7, userfaultfd(2) and /proc/self/pagemap" },
		{ &none_backend, "nothing" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(best_first); i++) {
		int error;

		/* Valgrind complains of calls that it does not know. */
		if (!name && best_first[i].backend->written &&
		    tools_under_valgrind())
			continue;
		if (name && strcasecmp(name, best_first[i].backend->name) != 0)
			continue;
		error = try_backend(best_first[i].backend);
		if (!error)
			return 0;
		if (name) {
			report("GCARENA_BACKEND=%s cannot be had: %s. It needs %s",
			       name, strerror(error), best_first[i].needs);
			return ENODEV;
		}
	}
	report("GCARENA_BACKEND is \"%.64s\"; use module, userfaultfd or none",
	       name);
	return ENODEV;
}
