/* SPDX-License-Identifier: MIT */
/*
 * Chunks, the blocks in them, and the way from an address to both. All of this
 * metadata lies beside the heap, so that writing it dirties no tracked page.
 */
#ifndef HEAP_CHUNK_H
#define HEAP_CHUNK_H

#include "base/bitmap.h"
#include "heap/layout.h"

#define CHUNK_BITS 21
#define CHUNK_BYTES ((size_t)1 << CHUNK_BITS)
#define CHUNK_PAGES (CHUNK_BYTES / PAGE_BYTES)
#define PAGE_SET_WORDS (CHUNK_PAGES / 64)

#define MAX_SLOTS (PAGE_BYTES / MIN_OBJECT_BYTES)
#define SLOT_SET_WORDS (MAX_SLOTS / 64)

struct heap;
struct region;
struct space;

/* What a collection does with an unmarked object that it reaches in a block. */
enum block_action {
	ACTION_NONE, /* the block is free, old in a minor collection, or to-space */
	ACTION_MARK,
	ACTION_MARK_HELD, /* and a stopped thread keeps a cursor in it */
	ACTION_EVACUATE,
	ACTION_TENURE /* only between collections: see tenure.h */
};

/*
 * Each page has one of these, and the first page's describes the block: slots
 * of one size and layout, or one large object in slot 0. It is one cache line,
 * and all that marking reads.
 *
 * Marks stay set between collections, where they mean "old". With the block's
 * allocated bits they give a slot's state:
 *
 *	            unmarked	marked
 *	allocated   young	old, or reached and staying put
 *	not	    free	evacuated; its first word says where to
 */
struct block {
	uint64_t marked[SLOT_SET_WORDS];
	struct space *space; /* NULL: free, or not a first page */
	union {
		struct block *next; /* small: with holes; or meshed, in a ring */
		size_t bytes; /* large: the object's size */
	};
	uint32_t reciprocal; /* of the slot size, times 2^32 */
	uint16_t slot_size; /* zero for a large object */
	uint16_t slot_count;
	uint16_t old_count; /* marked when it was last swept */
	uint16_t page; /* its index in the chunk */
	uint16_t back; /* pages back to the first page */
	uint8_t action;
	union {
		bool locked; /* if evacuated: a marker is copying from it */
		bool passed; /* while meshing: not, or no longer, a candidate */
		bool queued; /* if not: its page is pending, for marks to come too */
	};
} ALIGNED(CACHE_LINE);

_Static_assert(sizeof(struct block) == CACHE_LINE, "one line for a block");

/* Data has chunks of its own, which are never scanned or tracked. */
enum chunk_kind { CHUNK_DATA, CHUNK_POINTERS, CHUNK_KINDS };

struct chunk {
	struct block blocks[CHUNK_PAGES];
	uint64_t allocated[CHUNK_PAGES][SLOT_SET_WORDS];

	uintptr_t base;
	struct region *region;
	struct chunk *next, *previous;
	/* The object of more than a chunk to which this one is given over. */
	struct block *huge;
	size_t free_count;
	enum chunk_kind kind;
	bool has_young, has_tracked, has_guarded, has_dirty, has_pending;
	bool has_deferred;
	bool vacating; /* being emptied, so not to be allocated in */
	bool tenured; /* is kept for old sites */
	bool spared; /* has no block for this minor collection to trace */

	/* Sets of pages. */
	uint64_t free[PAGE_SET_WORDS];
	uint64_t resident[PAGE_SET_WORDS]; /* the others read as zero */
	uint64_t young[PAGE_SET_WORDS]; /* allocated in since the last sweep */
	uint64_t tracked[PAGE_SET_WORDS]; /* hold old objects with pointers */
	uint64_t dirty[PAGE_SET_WORDS]; /* tracked, and written */
	uint64_t recent[PAGE_SET_WORDS]; /* dirty at the last harvest */
	uint64_t hot[PAGE_SET_WORDS]; /* and at the one before it */
	uint64_t refilling[PAGE_SET_WORDS]; /* their holes are the next to be used */
	uint64_t guarded[PAGE_SET_WORDS]; /* a write may take a fault */
	uint64_t meshed[PAGE_SET_WORDS]; /* share their memory with others */
	uint64_t pending[PAGE_SET_WORDS]; /* marked objects await a scan */
	uint64_t deferred[PAGE_SET_WORDS]; /* weak fields await the trace's end */
	uint64_t revisited[PAGE_SET_WORDS]; /* are scanned even when clean */
	uint64_t immortal[PAGE_SET_WORDS]; /* start blocks of roots */

	/* The marks before a reprieve. Seldom touched, so seldom backed. */
	uint64_t reached[CHUNK_PAGES][SLOT_SET_WORDS] ALIGNED(PAGE_BYTES);
};

/*
 * The low bits of @chunk mask a page's index. They are zero for every part of a
 * huge object, which leads all its addresses to the first chunk's first block.
 */
struct chunk_entry {
	const struct heap *heap;
	uintptr_t chunk;
};

#define LEAF_BITS 15
#define LEAF_ENTRIES ((size_t)1 << LEAF_BITS)

/* Leaves are never freed, and only a chunk's owner changes its entry. */
extern struct chunk_entry
	*chunk_table[(size_t)1 << (ADDRESS_BITS - CHUNK_BITS - LEAF_BITS)]
	__attribute__((visibility("hidden")));

/*
 * @address is at most ADDRESS_MASK. Relaxed, like the loads of an entry's heap:
 * a heap's own entries are ordered by its lock, and others are only compared.
 */
ALWAYS_INLINE struct chunk_entry *chunk_entry_of(uintptr_t address)
{
	struct chunk_entry *leaf = __atomic_load_n(
		&chunk_table[address >> (CHUNK_BITS + LEAF_BITS)],
		__ATOMIC_RELAXED);

	return leaf ? &leaf[(address >> CHUNK_BITS) % LEAF_ENTRIES] : NULL;
}

static inline const struct heap *heap_of(uintptr_t address)
{
	const struct chunk_entry *entry =
		address <= ADDRESS_MASK ? chunk_entry_of(address) : NULL;

	return entry ? __atomic_load_n(&entry->heap, __ATOMIC_RELAXED) : NULL;
}

/* The record of the page that @address lies in, or NULL if not in @heap. */
ALWAYS_INLINE struct block *page_of(const struct heap *heap, uintptr_t address)
{
	const struct chunk_entry *entry = chunk_entry_of(address);

	if (unlikely(!entry ||
		     __atomic_load_n(&entry->heap, __ATOMIC_RELAXED) != heap))
		return NULL;
	return (struct block *)align_down(entry->chunk, PAGE_BYTES) +
	       (address >> PAGE_BITS & entry->chunk) % CHUNK_PAGES;
}

static inline void chunk_publish(struct chunk *chunk, const struct heap *heap)
{
	struct chunk_entry *entry = chunk_entry_of(chunk->base);

	entry->chunk = chunk->huge ? (uintptr_t)chunk->huge :
				     (uintptr_t)chunk | (CHUNK_PAGES - 1);
	__atomic_store_n(&entry->heap, heap, __ATOMIC_RELAXED);
}

static inline bool chunk_is_empty(const struct chunk *chunk)
{
	return chunk->free_count == CHUNK_PAGES && !chunk->huge;
}

static inline uintptr_t chunk_page_address(const struct chunk *chunk,
					   size_t page)
{
	return chunk->base + page * PAGE_BYTES;
}

static inline struct block *page_block(struct block *page)
{
	return page - page->back;
}

static inline struct block *chunk_block_at(struct chunk *chunk, size_t page)
{
	return chunk->huge ? chunk->huge : page_block(&chunk->blocks[page]);
}

static inline struct chunk *block_chunk(const struct block *block)
{
	return (struct chunk *)(block - block->page);
}

static inline uintptr_t block_start(const struct block *block)
{
	return chunk_page_address(block_chunk(block), block->page);
}

static inline uint64_t *block_allocated(const struct block *block)
{
	return block_chunk(block)->allocated[block->page];
}

static inline uint64_t *block_reached(const struct block *block)
{
	return block_chunk(block)->reached[block->page];
}

/* A large block has bits to spare, which note the last trace to call its function. */
static inline uint64_t *block_traced_in(const struct block *block)
{
	return &block_allocated(block)[1];
}

static inline bool block_is_meshed(const struct block *block)
{
	return bitmap_test(block_chunk(block)->meshed, block->page);
}

static inline bool block_is_large(const struct block *block)
{
	return !block->slot_size;
}

static inline size_t block_object_size(const struct block *block)
{
	return block_is_large(block) ? block->bytes : block->slot_size;
}

static inline size_t block_pages(const struct block *block)
{
	return divide_up(block->slot_count * block_object_size(block),
			 PAGE_BYTES);
}

/* The first block that starts at or after @page, in one of @pages if that is given. */
static inline struct block *chunk_next_block(struct chunk *chunk,
					     const uint64_t *pages, size_t page)
{
	size_t end = chunk->huge ? chunk->huge == chunk->blocks : CHUNK_PAGES;

	for (;; page++) {
		page = bitmap_find(pages ? pages : chunk->free, end, page,
				   pages);
		if (page == end)
			return NULL;
		if (chunk->blocks[page].space)
			return &chunk->blocks[page];
	}
}

#define chunk_for_each_block_in(chunk, pages, block)                         \
	for (struct block *block = chunk_next_block(chunk, pages, 0); block; \
	     block = chunk_next_block(chunk, pages, block->page + 1))

#define chunk_for_each_block(chunk, block) \
	chunk_for_each_block_in(chunk, NULL, block)

/* The chunk that holds @address, which may lie deep in a huge object. */
static inline struct chunk *chunk_of(const struct heap *heap, uintptr_t address)
{
	struct chunk *first = block_chunk(page_block(page_of(heap, address)));

	return first + (address - first->base) / CHUNK_BYTES;
}

static inline size_t block_slot_at(const struct block *block, size_t offset)
{
	return (uint64_t)(uint32_t)offset * block->reciprocal >> 32;
}

struct object {
	struct block *block;
	size_t slot;
	uintptr_t start;
};

/* Finds the slot, allocated or not, that any @address lies in. */
static inline bool slot_find(const struct heap *heap, uintptr_t address,
			     struct object *object)
{
	struct block *block = address <= ADDRESS_MASK ? page_of(heap, address) :
							NULL;
	uintptr_t start;

	if (!block)
		return false;
	block = page_block(block);
	if (!block->space)
		return false;
	start = block_start(block);
	object->block = block;
	object->slot = block_slot_at(block, address - start);
	object->start = start + object->slot * block->slot_size;
	return object->slot < block->slot_count &&
	       address - object->start < block_object_size(block);
}

static inline bool object_find(const struct heap *heap, uintptr_t address,
			       struct object *object)
{
	return slot_find(heap, address, object) &&
	       bitmap_test(block_allocated(object->block), object->slot);
}

#endif
