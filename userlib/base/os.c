// SPDX-License-Identifier: MIT
#include "base/os.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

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

uintptr_t os_mapped_from(uintptr_t floor, uintptr_t top)
{
	uintptr_t low = align_down(floor, PAGE_BYTES);
	uintptr_t high = align_up(top, PAGE_BYTES);

	while (low < high) {
		uintptr_t middle =
			align_down(low + (high - low) / 2, PAGE_BYTES);

		/* With this flag, msync only looks for holes. */
		if (syscall(SYS_msync, middle, top - middle, MS_ASYNC))
			low = middle + PAGE_BYTES;
		else
			high = middle;
	}
	return clamp_size(high, floor, top);
}

size_t os_cpu_count(void)
{
	cpu_set_t allowed;

	/* The set is too small only where there are more CPUs than it holds. */
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		return CPU_SETSIZE;
	return (size_t)CPU_COUNT(&allowed);
}

size_t os_memory_bytes(void)
{
	struct sysinfo info;

	if (sysinfo(&info))
		return ADDRESS_MASK;
	return (info.totalram + info.totalswap) * info.mem_unit;
}

void os_sleep(uint64_t duration)
{
	struct timespec time = os_timespec(duration);

	/* nanosleep() is a cancellation point. */
	syscall(SYS_nanosleep, &time, NULL);
}
