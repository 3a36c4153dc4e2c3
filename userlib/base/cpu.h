/* SPDX-License-Identifier: MIT */
/* All that the library knows about x86-64. */
#ifndef BASE_CPU_H
#define BASE_CPU_H

#include <ucontext.h>

#include "base/base.h"

#ifndef __x86_64__
#error "gcarena runs on x86-64 only"
#endif

/* The registers that a call preserves. The caller has spilled the others. */
struct cpu_registers {
	uintptr_t saved[6];
};

ALWAYS_INLINE void cpu_save_registers(struct cpu_registers *registers)
{
	__asm__ volatile("movq %%rbx, 0(%0)\n\t"
			 "movq %%rbp, 8(%0)\n\t"
			 "movq %%r12, 16(%0)\n\t"
			 "movq %%r13, 24(%0)\n\t"
			 "movq %%r14, 32(%0)\n\t"
			 "movq %%r15, 40(%0)"
			 :
			 : "D"(registers)
			 : "memory");
}

/* Fetches a line for writing, so that no other CPU keeps a copy. */
static inline void cpu_prefetch_exclusive(const void *address)
{
	__asm__ volatile("prefetchw (%0)" : : "r"(address));
}

static inline void cpu_relax(void)
{
	__builtin_ia32_pause();
}

/* Rotations that add up to none, which Valgrind takes for a call. Else 0. */
static inline uintptr_t cpu_ask_valgrind(uintptr_t request, uintptr_t first,
					 uintptr_t second)
{
	const uintptr_t arguments[6] = { request, first, second };
	uintptr_t result = 0;

	__asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi\n\t"
			 "rolq $61, %%rdi; rolq $51, %%rdi\n\t"
			 "xchgq %%rbx, %%rbx"
			 : "+d"(result)
			 : "a"(arguments)
			 : "cc", "memory");
	return result;
}

/* What a signal found a thread doing. */
enum cpu_activity { CPU_IN_SYSTEM_CALL, CPU_IN_STRING_COPY, CPU_COMPUTING };

enum cpu_activity cpu_activity(const ucontext_t *context);
uintptr_t cpu_program_counter(const ucontext_t *context);

/*
 * A set of 2 MiB stretches of addresses, modulo 512 MiB. It ignores the bits
 * that tags and NaN boxes use, so it serves every encoding.
 */
#define ADDRESS_FILTER_SHIFT 21

struct address_filter {
	uint32_t bits[8];
};

static inline void address_filter_add(struct address_filter *filter,
				      uintptr_t address)
{
	size_t bit = address >> ADDRESS_FILTER_SHIFT & 255;

	filter->bits[bit / 32] |= (uint32_t)1 << (bit % 32);
}

/* Bit n of the result: word n of these 64 may be an address in the set. */
extern uint64_t (*cpu_filter_words)(const struct address_filter *filter,
				    const word_t *words);

/* Chooses the instruction set. */
void cpu_init(void);

#endif
