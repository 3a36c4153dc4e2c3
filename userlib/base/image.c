// SPDX-License-Identifier: MIT
#include "base/image.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <malloc.h>

/*
 * glibc's table of a thread's TLS blocks, by module. On x86-64 a pthread_t
 * points to a control block whose second word leads to it, entry -1 holds its
 * length, and the static TLS ends where the control block starts.
 */
struct tls_entry {
	uintptr_t block;
	void *from_malloc;
};

#define TLS_UNALLOCATED ((uintptr_t)-1)

typedef void static_tls_query(size_t *size, size_t *alignment);

struct walk {
	static_filter *filter;
	extent_visitor *visit;
	void *context;
	const struct tls_entry *tls_table;
	struct extent visited;
};

/* How glibc describes a field of the control block to debuggers. */
struct debugger_field {
	uint32_t bits, count, offset;
};

/* The values of pthread keys lie in blocks of this size, most from malloc. */
#define KEY_BLOCK_BYTES (sizeof(uintptr_t) * 2 * 32)

static struct extent libc_code;
static struct debugger_field key_blocks;
/* Both stay zero in a static program, where the table lists every block. */
static size_t static_tls_bytes, control_block_bytes;

/* The extent of the module's last segment of @type that has @flags. */
static struct extent find_segment(const struct dl_phdr_info *module,
				  ElfW(Word) type, ElfW(Word) flags)
{
	struct extent extent = { 0, 0 };

	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];

		if (segment->p_type == type &&
		    (segment->p_flags & flags) == flags) {
			extent.start = module->dlpi_addr + segment->p_vaddr;
			extent.end = extent.start + segment->p_memsz;
		}
	}
	return extent;
}

static int find_libc(struct dl_phdr_info *module, size_t size, void *constant)
{
	struct extent code = find_segment(module, PT_LOAD, PF_X);
	struct extent whole = { code.start,
				find_segment(module, PT_LOAD, 0).end };

	(void)size;
	if (!extent_holds(whole, (uintptr_t)constant))
		return 0;
	libc_code = code;
	return 1;
}

void image_init(void)
{
	/* The debuggers' and sanitizers' way to the main thread's TLS. */
	static_tls_query *static_info =
		dlsym(RTLD_DEFAULT, "_dl_get_tls_static_info");
	const uint32_t *control_block =
		dlsym(RTLD_DEFAULT, "_thread_db_sizeof_pthread");
	const struct debugger_field *keys =
		dlsym(RTLD_DEFAULT, "_thread_db_pthread_specific");
	size_t alignment;

	if (static_info && control_block) {
		static_info(&static_tls_bytes, &alignment);
		control_block_bytes = *control_block;
	}
	if (keys)
		key_blocks = *keys;
	/* A function's address may be a stub in the program; a string's is not. */
	dl_iterate_phdr(find_libc, (void *)gnu_get_libc_version());
}

bool image_is_libc(uintptr_t address)
{
	return extent_holds(libc_code, address);
}

struct held_call {
	void (*call)(void *context);
	void *context;
};

static int run_held(struct dl_phdr_info *module, size_t size, void *context)
{
	const struct held_call *held = context;

	(void)module;
	(void)size;
	held->call(held->context);
	return 1;
}

/* The lock is recursive, and dlclose() unmaps under it. */
void image_hold(void (*call)(void *), void *context)
{
	struct held_call held = { call, context };

	dl_iterate_phdr(run_held, &held);
}

static int visit_data(struct dl_phdr_info *module, size_t size, void *context)
{
	struct extent read_only = find_segment(module, PT_GNU_RELRO, 0);
	const struct walk *walk = context;

	(void)size;
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		uintptr_t start = module->dlpi_addr + segment->p_vaddr;
		struct extent data = { start, start + segment->p_memsz };

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		if (extent_holds(read_only, data.start))
			data.start = min_size(read_only.end, data.end);
		if (!walk->filter || walk->filter(module->dlpi_name, data))
			walk->visit(walk->context, data);
	}
	return 0;
}

void image_visit_chosen_statics(static_filter *filter, extent_visitor *visit,
				void *context)
{
	struct walk walk = { .filter = filter,
			     .visit = visit,
			     .context = context };

	dl_iterate_phdr(visit_data, &walk);
}

static int visit_tls(struct dl_phdr_info *module, size_t size, void *context)
{
	const struct walk *walk = context;
	const struct tls_entry *entry;
	struct extent image;
	uintptr_t end;

	(void)size;
	if (!module->dlpi_tls_modid ||
	    module->dlpi_tls_modid > walk->tls_table[-1].block)
		return 0;
	entry = &walk->tls_table[module->dlpi_tls_modid];
	if (!entry->block || entry->block == TLS_UNALLOCATED ||
	    extent_holds(walk->visited, entry->block))
		return 0;
	image = find_segment(module, PT_TLS, 0);
	end = entry->block + (image.end - image.start);
	/* The block may be left from a closed library that had this number. */
	if (entry->from_malloc)
		end = min_size(end,
			       (uintptr_t)entry->from_malloc +
				       malloc_usable_size(entry->from_malloc));
	walk->visit(walk->context, (struct extent){ entry->block, end });
	return 0;
}

void image_visit_thread_locals(pthread_t thread, struct extent stack,
			       extent_visitor *visit, void *context)
{
	struct walk walk = { .visit = visit,
			     .context = context,
			     .tls_table = ((struct tls_entry **)thread)[1],
			     .visited = stack };

	if (!extent_holds(stack, thread)) {
		walk.visited.end = thread + control_block_bytes;
		walk.visited.start = walk.visited.end - static_tls_bytes;
		visit(context, walk.visited);
	}
	dl_iterate_phdr(visit_tls, &walk);
	for (size_t i = 0; i < (size_t)key_blocks.bits * key_blocks.count / 64;
	     i++) {
		uintptr_t block =
			((const uintptr_t *)(thread + key_blocks.offset))[i];

		if (block)
			visit(context,
			      (struct extent){ block,
					       block + KEY_BLOCK_BYTES });
	}
}
