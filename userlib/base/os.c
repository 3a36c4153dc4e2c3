// SPDX-License-Identifier: MIT
#include "base/os.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "base/tools.h"

uint64_t os_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void *os_map(size_t bytes)
{
	void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (start == MAP_FAILED)
		return NULL;
	/* These mappings are sparse, and huge pages would fill them in. */
	madvise(start, bytes, MADV_NOHUGEPAGE);
	return start;
}

void os_unmap(void *start, size_t bytes)
{
	if (bytes)
		munmap(start, bytes);
}

bool os_discard(void *start, size_t bytes)
{
	return !madvise(start, bytes, MADV_DONTNEED);
}

/* With this flag, msync only looks for holes; Memcheck thinks that it reads. */
bool os_is_mapped(uintptr_t start, uintptr_t end)
{
	uintptr_t first = align_down(start, PAGE_BYTES);
	bool mapped;

	tools_mute(true);
	mapped = !syscall(SYS_msync, first, end - first, MS_ASYNC);
	tools_mute(false);
	return mapped;
}

uintptr_t os_mapped_from(uintptr_t floor, uintptr_t top)
{
	uintptr_t low = align_down(floor, PAGE_BYTES);
	uintptr_t high = align_up(top, PAGE_BYTES);

	while (low < high) {
		uintptr_t middle =
			align_down(low + (high - low) / 2, PAGE_BYTES);

		if (!os_is_mapped(middle, top))
			low = middle + PAGE_BYTES;
		else
			high = middle;
	}
	return clamp_size(high, floor, top);
}

static size_t readable_bytes(uintptr_t edge, size_t most, bool below)
{
	size_t low = 0, high = most / PAGE_BYTES;

	while (low < high) {
		size_t pages = (low + high + 1) / 2, bytes = pages * PAGE_BYTES;

		if (madvise((void *)(below ? edge - bytes : edge), bytes,
			    MADV_POPULATE_READ))
			high = pages - 1;
		else
			low = pages;
	}
	return low * PAGE_BYTES;
}

uintptr_t os_readable_from(uintptr_t address, size_t most)
{
	uintptr_t edge = align_down(address, PAGE_BYTES);

	return edge - readable_bytes(edge, most, true);
}

uintptr_t os_readable_to(uintptr_t address, size_t most)
{
	uintptr_t edge = align_down(address, PAGE_BYTES) + PAGE_BYTES;

	return edge + readable_bytes(edge, most, false);
}

size_t os_cpu_count(void)
{
	cpu_set_t allowed;

	/* The set is too small only where there are more CPUs than it holds. */
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return CPU_SETSIZE;
	return (size_t)CPU_COUNT(&allowed);
}

bool os_start_thread(void *(*start)(void *))
{
	/* They need little, but the program's thread-locals come out of it too. */
	const size_t stack_bytes = 512 * KIB;
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	int error;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, stack_bytes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	error = pthread_attr_setsigmask_np(&attributes, &all);
	if (!error)
		error = pthread_create(&thread, &attributes, start, NULL);
	pthread_attr_destroy(&attributes);
	return !error;
}

void os_sleep(uint64_t duration)
{
	struct timespec time = os_timespec(duration);

	/* nanosleep() is a cancellation point. */
	syscall(SYS_nanosleep, &time, NULL);
}
