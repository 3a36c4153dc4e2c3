// SPDX-License-Identifier: MIT
#include "libgc/kinds.h"

#include <string.h>

#include "base/pool.h"
#include "libgc/log.h"
#include "libgc/marking.h"

/* The size of a free-list array, which a client may index by granules. */
#define FREE_LISTS (PAGE_BYTES / 2 / MIN_OBJECT_BYTES + 1)

uint32_t kind_keys[MAX_KINDS];

static struct kind *numbered[MAX_KINDS];
static unsigned int numbered_count;
static struct map typed; /* chains of kinds, by the hash of their shapes */

static const struct shape conservative = { .words = 1, .stride = WORD_BYTES };

static size_t bitmap_bytes(const struct shape *shape)
{
	return shape->bits ? divide_up(shape->words, 64) * sizeof(uint64_t) : 0;
}

static size_t next_word(const struct shape *shape, size_t from, bool pointer)
{
	if (shape->bits)
		return bitmap_find(shape->bits, shape->words, from, pointer);
	return pointer ? from : shape->words;
}

/* Counts the runs of pointers, and stores them unless @fields is NULL. */
static size_t list_fields(const struct shape *shape, struct gca_field *fields)
{
	size_t count = 0, end = 0, first;

	while ((first = next_word(shape, end, true)) < shape->words) {
		end = next_word(shape, first, false);
		if (fields)
			fields[count] = (struct gca_field){
				.kind = GCA_FIELD_VALUE,
				.offset = first * WORD_BYTES,
				.size = (end - first) * WORD_BYTES
			};
		count++;
	}
	return count;
}

/* Under the lock, or before the arena is published. */
static struct kind *make_kind(struct shape shape, unsigned int flags,
			      int number)
{
	size_t runs = list_fields(&shape, NULL);
	/* The runs are followed by a tail, an end mark and the bitmap. */
	size_t bytes = sizeof(struct kind) + bitmap_bytes(&shape) +
		       (runs + 2) * sizeof(struct gca_field);
	struct kind *kind = pool_alloc(bytes);
	size_t head = shape.words * WORD_BYTES;

	if (!kind)
		return NULL;
	list_fields(&shape, kind->fields);
	if (!shape.stride || shape.descriptor)
		kind->fields[runs] = (struct gca_field){ .kind = GCA_FIELD_TAIL,
							 .offset = head,
							 .size = 1 };
	else
		head = shape.stride;
	if (shape.bits)
		shape.bits = memcpy(&kind->fields[runs + 2], shape.bits,
				    bitmap_bytes(&shape));
	kind->shape = shape;
	kind->number = number;
	kind->type = (gca_type){ .name = "libgc object",
				 .size = head,
				 .alignment = WORD_BYTES,
				 .fields = kind->fields,
				 .cache = &kind->cache,
				 .trace = shape.descriptor ?
						  marking_trace_object :
						  NULL,
				 .flags = flags };
	if (!layout_register(&kind->type, true))
		return kind;
	pool_free(kind, bytes);
	return NULL;
}

static unsigned int add_numbered(struct shape shape, unsigned int flags)
{
	unsigned int number = numbered_count;
	struct kind *kind;

	if (number == MAX_KINDS)
		log_fatal("GC_new_kind: there are %d already", MAX_KINDS);
	kind = make_kind(shape, flags, (int)number);
	if (!kind)
		log_fatal("no memory for a kind of object");
	numbered[numbered_count++] = kind;
	if (!kind_is_immortal(kind))
		kind_keys[number] = kind->cache.array_key;
	return number;
}

void kinds_init(void)
{
	const struct shape data = { 0 };

	critical_enter();
	add_numbered(data, TYPE_UNCLEARED);
	add_numbered(conservative, 0);
	add_numbered(conservative, TYPE_IMMORTAL);
	add_numbered(data, TYPE_UNCLEARED | TYPE_IMMORTAL);
	add_numbered(conservative, 0);
	critical_leave();
}

struct kind *kind_numbered(int number)
{
	front_arena();
	if (unlikely((unsigned int)number >= MAX_KINDS || !numbered[number]))
		log_fatal("there is no kind %d", number);
	return numbered[number];
}

static uintptr_t hash_shape(const struct shape *shape)
{
	const uintptr_t odd_multiplier = 0x100000001b3;
	uintptr_t hash = shape->descriptor ^ shape->words ^ shape->stride << 32;

	for (size_t i = 0; i < bitmap_bytes(shape) / sizeof(uint64_t); i++)
		hash = hash * odd_multiplier + shape->bits[i];
	return hash ? hash : 1;
}

static bool same_shape(const struct shape *a, const struct shape *b)
{
	return a->words == b->words && a->stride == b->stride &&
	       a->descriptor == b->descriptor && !a->bits == !b->bits &&
	       (!a->bits || !memcmp(a->bits, b->bits, bitmap_bytes(a)));
}

static struct kind *intern(const struct shape *shape)
{
	uintptr_t hash = hash_shape(shape);
	struct map_entry *entry = map_find(&typed, hash);
	struct kind *kind;

	if (!entry && !map_reserve(&typed, typed.count + 1))
		return NULL;
	if (!entry)
		entry = map_insert(&typed, hash, 0);
	for (kind = (struct kind *)entry->value; kind; kind = kind->next) {
		if (same_shape(&kind->shape, shape))
			return kind;
	}
	kind = make_kind(*shape, 0, KIND_NORMAL);
	if (kind) {
		kind->next = (struct kind *)entry->value;
		entry->value = (uintptr_t)kind;
	}
	return kind;
}

struct kind *kind_typed(struct shape shape)
{
	struct kind *kind;

	front_lock();
	kind = intern(&shape);
	front_unlock();
	return kind;
}

/* It is always cleared, so that no dead object's record shows through. */
struct kind *kind_guarded(struct kind *kind)
{
	struct kind *twin;

	front_lock();
	if (!kind->guarded && !kind->twin) {
		kind->twin = make_kind(kind->shape,
				       kind->type.flags & ~TYPE_UNCLEARED,
				       kind->number);
		if (kind->twin)
			kind->twin->guarded = true;
	}
	twin = kind->guarded ? kind : kind->twin;
	front_unlock();
	return twin;
}

struct shape shape_of_descriptor(GC_word descriptor, uint64_t *bits)
{
	struct shape shape = { 0 };

	if (descriptor_is_typed(descriptor))
		return descriptor_kind(descriptor)->shape;
	switch (descriptor & GC_DS_TAGS) {
	case GC_DS_LENGTH:
		shape.words = descriptor / WORD_BYTES;
		break;
	case GC_DS_BITMAP:
		*bits = 0;
		for (descriptor -= GC_DS_BITMAP; descriptor; descriptor <<= 1)
			*bits |= descriptor >> 63 << shape.words++;
		shape.bits = bits;
		break;
	default:
		shape.descriptor = descriptor;
	}
	return shape;
}

EXPORT unsigned int GC_new_kind(void **free_lists, GC_word descriptor,
				int adds_size, int clears)
{
	struct shape shape = { .descriptor = descriptor, .adds_size = true };
	unsigned int flags = 0, number;
	uint64_t bits;

	(void)free_lists;
	if (!adds_size)
		shape = shape_of_descriptor(descriptor, &bits);
	else if (!descriptor)
		shape = conservative;
	else if ((descriptor & GC_DS_TAGS) == GC_DS_LENGTH)
		flags = GCA_HEAP_ONLY;
	if (!clears && !shape.words && !shape.descriptor)
		flags = TYPE_UNCLEARED;
	front_lock();
	number = add_numbered(shape, flags);
	front_unlock();
	return number;
}

SYNONYM(GC_new_kind_inner, GC_new_kind);

/* The lists stay empty: free slots are known by bitmaps. */
EXPORT void **GC_new_free_list(void)
{
	void **lists;

	critical_enter();
	lists = pool_alloc(FREE_LISTS * sizeof(*lists));
	critical_leave();
	if (!lists)
		log_fatal("no memory for a free list");
	return lists;
}

SYNONYM(GC_new_free_list_inner, GC_new_free_list);

EXPORT void GC_register_describe_type_fn(int number,
					 GC_describe_type_fn describe)
{
	kind_numbered(number)->describe = describe;
}
