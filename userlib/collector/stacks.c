// SPDX-License-Identifier: MIT
#include "collector/stacks.h"

#include "base/records.h"
#include "base/report.h"
#include "base/tools.h"
#include "collector/mutator.h"
#include "collector/roots.h"

/* How much of a stack that nobody has described is scanned, at most. */
#define UNKNOWN_STACK_BYTES (8 * MIB)

int stacks_add(gca_arena *arena, struct stack stack)
{
	return records_add(&arena->stacks, stack.extent.start, &stack,
			   sizeof(stack));
}

int stacks_remove(gca_arena *arena, uintptr_t start)
{
	return records_remove(&arena->stacks, start, sizeof(struct stack));
}

void stacks_destroy(gca_arena *arena)
{
	records_destroy(&arena->stacks, sizeof(struct stack));
}

static void pin_frames(const struct thread *thread, struct trace *trace,
		       struct extent frames)
{
	roots_pin_extent(trace, frames);
	tools_visit_fake_frames(thread->fake_stack, frames, roots_pin_words,
				trace);
}

struct pointer_search {
	struct extent stack;
	uintptr_t lowest;
};

/* A context may name the stack's start too, which is never its pointer. */
static void find_lowest(void *context, struct extent words)
{
	struct pointer_search *search = context;

	for (const word_t *word = (word_t *)words.start;
	     word + 1 <= (word_t *)words.end; word++) {
		if (*word > search->stack.start && *word < search->lowest)
			search->lowest = *word;
	}
}

/* Of the words in its context, the stack pointer is no lower than the lowest. */
static struct extent part_in_use(struct extent stack, struct extent context)
{
	struct pointer_search search = { stack, stack.end + 1 };

	tools_visit_unchecked(context, find_lowest, &search);
	if (search.lowest <= stack.end)
		stack.start = search.lowest;
	return stack;
}

static struct extent whole_own_stack(const struct thread *thread)
{
	return (struct extent){
		os_mapped_from(thread->stack_grows ? 0 : thread->stack.start,
			       thread->stack.end),
		thread->stack.end
	};
}

static bool is_on_own_stack(const struct thread *thread)
{
	uintptr_t pointer = thread->stop.stack_pointer;

	if (extent_holds(thread->stack, pointer))
		return true;
	return thread->stack_grows && pointer < thread->stack.start &&
	       os_is_mapped(pointer, thread->stack.end);
}

static bool has_foreign_stack(const struct thread *thread)
{
	return thread->foreign_stack_end &&
	       !extent_holds(thread->stack, thread->foreign_stack_end - 1);
}

/* Such a front scans the stacks that are not running, the thread's own too. */
static bool is_on_foreign_stack(const struct thread *thread)
{
	uintptr_t pointer = thread->stop.stack_pointer;

	return has_foreign_stack(thread) &&
	       pointer < thread->foreign_stack_end &&
	       os_is_mapped(pointer, thread->foreign_stack_end);
}

static struct extent whole_foreign_stack(const struct thread *thread)
{
	uintptr_t end = thread->foreign_stack_end;

	return (struct extent){ os_readable_from(end - 1, UNKNOWN_STACK_BYTES),
				end };
}

static struct stack *find_added(const gca_arena *arena, uintptr_t pointer)
{
	map_for_each(&arena->stacks, entry) {
		struct stack *stack = (struct stack *)entry->value;

		if (extent_holds(stack->extent, pointer))
			return stack;
	}
	return NULL;
}

static uintptr_t guess_end(const gca_arena *arena, const struct thread *thread)
{
	uintptr_t pointer = thread->stop.stack_pointer;
	struct object object;

	if (!arena->heap.ambiguous)
		fatal("thread %d runs on a stack that gca_stack_add() has not made known",
		      thread->id);
	if (object_find(&arena->heap, pointer, &object))
		return object.start + block_object_size(object.block);
	return os_readable_to(pointer, UNKNOWN_STACK_BYTES);
}

static void pin_stacks_of(gca_arena *arena, const struct mutator *mutator,
			  struct trace *trace)
{
	const struct thread *thread = mutator->thread;
	struct extent running = { thread->stop.stack_pointer,
				  thread->stop.signal_stack_end };
	/* An added stack may lie within the thread's own, so it is tried first. */
	struct stack *added = find_added(arena, running.start);
	struct extent left = { 0, 0 };

	if (running.end) {
		/* Only the signal's frame knows where the thread left its stack. */
		left = whole_own_stack(thread);
		if (has_foreign_stack(thread))
			pin_frames(thread, trace, whole_foreign_stack(thread));
	} else if (!added && is_on_own_stack(thread)) {
		running.end = thread->stack.end;
	} else if (!added && is_on_foreign_stack(thread)) {
		running.end = thread->foreign_stack_end;
	} else {
		running.end = added ? added->extent.end :
				      guess_end(arena, thread);
		left = part_in_use(whole_own_stack(thread), mutator->context);
		trace_pin(trace, running.start);
		if (added)
			added->running = true;
	}
	pin_frames(thread, trace, running);
	pin_frames(thread, trace, left);
	/* A switch loads the stack pointer before the other registers. */
	roots_pin_extent(trace, mutator->context);
}

void stacks_pin(gca_arena *arena, struct trace *trace)
{
	bool in_handler = false;

	arena_for_each_mutator(arena, mutator) {
		const struct thread *thread = mutator->thread;

		pin_stacks_of(arena, mutator, trace);
		image_visit_thread_locals(thread->handle, thread->stack,
					  roots_pin_extent, trace);
		in_handler |= thread->stop.signal_stack_end != 0;
	}
	map_for_each(&arena->stacks, entry) {
		struct stack *stack = (struct stack *)entry->value;

		if (in_handler)
			roots_pin_extent(trace, stack->extent);
		else if (!stack->running)
			roots_pin_extent(trace, part_in_use(stack->extent,
							    stack->context));
		roots_pin_extent(trace, stack->context);
		stack->running = false;
	}
}
