// SPDX-License-Identifier: MIT
/* The module backend: hardware dirty bits, through /dev/gcarena. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "backend/backend.h"
#include "backend/descriptor.h"

static struct descriptor device = DESCRIPTOR_CLOSED;

static bool module_connected(void)
{
	return !descriptor_suspect(&device);
}

static int module_connect(void)
{
	struct gcarena_info info = { .size = sizeof(info) };
	int error;

	if (descriptor_verify(&device))
		return 0;
	error = descriptor_adopt(&device,
				 open(GCARENA_DEVICE, O_RDWR | O_CLOEXEC));
	if (!error)
		error = (int)-descriptor_ioctl(&device, GCARENA_INFO, &info);
	if (!error &&
	    (info.abi_version != GCARENA_ABI_VERSION ||
	     info.page_size != PAGE_BYTES || info.max_batch < BACKEND_BATCH))
		error = EPROTO;
	if (error)
		descriptor_close(&device);
	return error;
}

static int module_map(uintptr_t start, size_t bytes)
{
	/* Unlike an ioctl, this would succeed on a file that took our number. */
	int error = module_connect();

	if (!error &&
	    mmap((void *)start, bytes + PAGE_BYTES, PROT_READ | PROT_WRITE,
		 MAP_SHARED | MAP_FIXED, device.number, 0) == MAP_FAILED)
		error = errno;
	return error;
}

static struct gcarena_batch batch_of(const void *entries, size_t count)
{
	return (struct gcarena_batch){ .size = sizeof(struct gcarena_batch),
				       .entries = (uintptr_t)entries,
				       .count = (uint32_t)count };
}

static int run(unsigned long request, struct gcarena_batch *batch)
{
	return (int)-descriptor_ioctl(&device, request, batch);
}

static int module_release(const struct gcarena_range *ranges, size_t count)
{
	struct gcarena_batch batch = batch_of(ranges, count);

	return run(GCARENA_RELEASE, &batch);
}

/* Never lazy: at a cap COMMIT fails cleanly, where a fault would kill. */
static int module_commit(uintptr_t start, size_t bytes, bool lazily)
{
	const struct gcarena_range range = { start, bytes };
	struct gcarena_batch batch = batch_of(&range, 1);
	int error = run(GCARENA_COMMIT, &batch);

	(void)lazily;
	if (error != ENOMEM && error != ENOSPC)
		return 0; /* without the descriptor, faults back the pages */
	module_release(&range, 1);
	return error;
}

static int module_written(const struct gcarena_harvest *ranges, size_t count)
{
	struct gcarena_batch batch = batch_of(ranges, count);

	batch.flags = GCARENA_HARVEST_KEEP;
	return run(GCARENA_HARVEST, &batch);
}

static void module_clean(const struct gcarena_range *ranges, size_t count)
{
	struct gcarena_harvest unreported[BACKEND_BATCH];
	struct gcarena_batch batch = batch_of(unreported, count);

	for (size_t i = 0; i < count; i++)
		unreported[i] =
			(struct gcarena_harvest){ .start = ranges[i].start,
						  .length = ranges[i].length };
	run(GCARENA_HARVEST, &batch);
}

static size_t module_move(uintptr_t to, uintptr_t from, size_t bytes)
{
	const struct gcarena_compact move = { .operation = GCARENA_COMPACT_MOVE,
					      .from = from,
					      .to = to,
					      .length = bytes };
	struct gcarena_batch batch = batch_of(&move, 1);

	run(GCARENA_COMPACT, &batch);
	return batch.done * PAGE_BYTES;
}

static size_t module_mesh(const struct gcarena_compact *meshes, size_t count)
{
	struct gcarena_batch batch = batch_of(meshes, count);

	run(GCARENA_COMPACT, &batch);
	return batch.done;
}

const struct backend module_backend = {
	.name = "module",
	/* A move costs a TLB flush, and the vacated pages a later COMMIT. */
	.least_move = 64 * KIB,
	.map = module_map,
	.connected = module_connected,
	.connect = module_connect,
	.commit = module_commit,
	.release = module_release,
	.written = module_written,
	.clean = module_clean,
	.move = module_move,
	.mesh = module_mesh,
};
