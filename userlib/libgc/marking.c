// SPDX-License-Identifier: MIT
#include "libgc/marking.h"

#include "libgc/kinds.h"
#include "libgc/log.h"
#include "libgc/threads.h"

/* Any address may come to be in the heap. */
EXPORT void *GC_least_plausible_heap_addr = (void *)PAGE_BYTES;
EXPORT void *GC_greatest_plausible_heap_addr = (void *)ADDRESS_MASK;

__thread gca_tracer *marking_tracer;

static GC_mark_proc procedures[GC_MAX_MARK_PROCS];
static unsigned int procedure_count = GC_RESERVED_MARK_PROCS;

EXPORT unsigned int GC_new_proc(GC_mark_proc procedure)
{
	unsigned int index;

	front_lock();
	index = procedure_count++;
	if (index == TYPED_PROCEDURE)
		log_fatal("%s: there are too many", __func__);
	procedures[index] = procedure;
	threads_notice_mark_procedure();
	front_unlock();
	return index;
}

SYNONYM(GC_new_proc_inner, GC_new_proc);

EXPORT struct GC_ms_entry *GC_mark_and_push(void *object,
					    struct GC_ms_entry *top,
					    struct GC_ms_entry *limit,
					    void **source)
{
	(void)limit;
	(void)source;
	gca_trace((gca_tracer *)top, &object);
	return top;
}

static void call_procedure(gca_tracer *tracer, word_t *object,
			   GC_word descriptor)
{
	size_t index = (descriptor >> GC_DS_TAG_BITS) % GC_MAX_MARK_PROCS;
	struct GC_ms_entry *top = (struct GC_ms_entry *)tracer;

	if (!procedures[index])
		log_fatal("there is no mark procedure %zu", index);
	marking_tracer = tracer;
	procedures[index](object, top, top, descriptor >> ENVIRONMENT_SHIFT);
	marking_tracer = NULL;
}

/* A new object has no type yet, and so no pointers. */
static GC_word own_descriptor(const word_t *object, GC_word descriptor)
{
	uintptr_t offset = descriptor - GC_DS_PER_OBJECT;

	if ((intptr_t)descriptor >= 0)
		return *(const word_t *)((uintptr_t)object + offset);
	if (!*object)
		return 0;
	return *(const word_t *)(*object - offset - GC_INDIR_PER_OBJ_BIAS);
}

static void trace_described(gca_tracer *tracer, word_t *object, size_t size,
			    GC_word descriptor)
{
	struct shape shape;
	uint64_t bits;

	while ((descriptor & GC_DS_TAGS) == GC_DS_PER_OBJECT)
		descriptor = own_descriptor(object, descriptor);
	shape = shape_of_descriptor(descriptor, &bits);
	if (shape.descriptor)
		call_procedure(tracer, object, descriptor);
	for (size_t i = 0; i < min_size(shape.words, size / WORD_BYTES); i++) {
		if (!shape.bits || bitmap_test(shape.bits, i))
			gca_trace(tracer, &object[i]);
	}
}

void marking_trace_object(gca_tracer *tracer, void *start, size_t size)
{
	const struct shape *shape;
	struct object object;
	GC_word descriptor;
	size_t stride;

	if (!slot_find(&front.arena->heap, (uintptr_t)start, &object))
		return;
	shape = &kind_of(&object)->shape;
	descriptor = shape->descriptor + (shape->adds_size ? size : 0);
	stride = shape->stride ? shape->stride : size;
	for (size_t offset = 0; offset + stride <= size; offset += stride)
		trace_described(tracer, (word_t *)(object.start + offset),
				stride, descriptor);
}
