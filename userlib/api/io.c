// SPDX-License-Identifier: MIT
/* Rights, and I/O through an arena's functions. */
#include <fcntl.h>
#include <unistd.h>

#include "api/result.h"
#include "collector/arena.h"

uint64_t gca_rights(const gca_arena *arena)
{
	return arena ? authority_rights(arena->authority) : 0;
}

int gca_rights_narrow(gca_arena *arena, uint64_t rights)
{
	if (!arena)
		return result_of(EINVAL);
	if (rights & ALL_RIGHTS & ~gca_rights(arena))
		return result_of(EPERM);
	__atomic_and_fetch(&arena->authority->rights, rights, __ATOMIC_RELAXED);
	return 0;
}

struct transfer {
	enum { OPEN, READ, WRITE, CLOSE } call;
	int file_or_flags;
	const void *memory;
	size_t size_or_mode;
	ssize_t result;
};

static void *make_call(void *context)
{
	struct transfer *transfer = context;
	int file = transfer->file_or_flags;

	switch (transfer->call) {
	case OPEN:
		transfer->result = open(transfer->memory,
					transfer->file_or_flags,
					(mode_t)transfer->size_or_mode);
		break;
	case READ:
		transfer->result = read(file, (void *)transfer->memory,
					transfer->size_or_mode);
		break;
	case WRITE:
		transfer->result =
			write(file, transfer->memory, transfer->size_or_mode);
		break;
	case CLOSE:
		transfer->result = close(file);
	}
	return NULL;
}

static void unpin(void *memory)
{
	gca_unpin(gca_arena_of(memory), memory);
}

static ssize_t call_blocking(struct transfer transfer)
{
	gca_arena *home = gca_arena_of(transfer.memory);
	struct _pthread_cleanup_buffer cleanup;

	/* An empty buffer may lie just past its object. */
	if (!home || (transfer.call != OPEN && !transfer.size_or_mode)) {
		gca_blocking(make_call, &transfer);
		return transfer.result;
	}
	if (gca_pin(home, transfer.memory))
		return -1;
	_pthread_cleanup_push(&cleanup, unpin, (void *)transfer.memory);
	gca_blocking(make_call, &transfer);
	_pthread_cleanup_pop(&cleanup, true);
	return transfer.result;
}

static int default_open(gca_arena *arena, const char *path, int flags,
			mode_t mode)
{
	(void)arena;
	return (int)call_blocking(
		(struct transfer){ OPEN, flags, path, mode, 0 });
}

static ssize_t default_read(gca_arena *arena, int file, void *buffer,
			    size_t size)
{
	(void)arena;
	return call_blocking((struct transfer){ READ, file, buffer, size, 0 });
}

static ssize_t default_write(gca_arena *arena, int file, const void *buffer,
			     size_t size)
{
	(void)arena;
	return call_blocking((struct transfer){ WRITE, file, buffer, size, 0 });
}

static int default_close(gca_arena *arena, int file)
{
	(void)arena;
	return (int)call_blocking((struct transfer){ CLOSE, file, NULL, 0, 0 });
}

const struct gca_io gca_default_io = { default_open, default_read,
				       default_write, default_close };

/* The arena's functions if it has all of @rights; else NULL, with errno set. */
static const struct gca_io *io_with(const gca_arena *arena, uint64_t rights)
{
	if (!arena)
		return fail(EINVAL);
	return rights & ~gca_rights(arena) ? fail(EACCES) :
					     &arena->authority->io;
}

/* Creating or truncating a file writes to it, whatever its access mode. */
static uint64_t rights_to_open(int flags)
{
	bool writes = (flags & O_ACCMODE) != O_RDONLY ||
		      flags & (O_CREAT | O_TRUNC);
	bool reads = (flags & O_ACCMODE) != O_WRONLY;

	return GCA_MAY_OPEN | (writes ? GCA_MAY_WRITE : 0) |
	       (reads ? GCA_MAY_READ : 0);
}

int gca_open(gca_arena *arena, const char *path, int flags, mode_t mode)
{
	const struct gca_io *io = io_with(arena, rights_to_open(flags));

	return io ? (io->open ? io->open : default_open)(arena, path, flags,
							 mode) :
		    -1;
}

ssize_t gca_read(gca_arena *arena, int file, void *buffer, size_t size)
{
	const struct gca_io *io = io_with(arena, GCA_MAY_READ);

	return io ? (io->read ? io->read : default_read)(arena, file, buffer,
							 size) :
		    -1;
}

ssize_t gca_write(gca_arena *arena, int file, const void *buffer, size_t size)
{
	const struct gca_io *io = io_with(arena, GCA_MAY_WRITE);

	return io ? (io->write ? io->write : default_write)(arena, file, buffer,
							    size) :
		    -1;
}

int gca_close(gca_arena *arena, int file)
{
	const struct gca_io *io = io_with(arena, GCA_MAY_CLOSE);

	return io ? (io->close ? io->close : default_close)(arena, file) : -1;
}
