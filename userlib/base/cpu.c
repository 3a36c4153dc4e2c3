// SPDX-License-Identifier: MIT
#include "base/cpu.h"

#include <immintrin.h>

/* A word with none of these is NULL or a small number. */
#define HIGH_ADDRESS_BITS \
	(ADDRESS_MASK >> ADDRESS_FILTER_SHIFT << ADDRESS_FILTER_SHIFT)

static uint64_t filter_words_scalar(const struct address_filter *filter,
				    const word_t *words)
{
	uint64_t passed = 0;

	for (size_t i = 0; i < 64; i++) {
		size_t bit = words[i] >> ADDRESS_FILTER_SHIFT & 255;
		uint64_t in_set = filter->bits[bit / 32] >> (bit % 32) & 1;

		passed |= (in_set & !!(words[i] & HIGH_ADDRESS_BITS)) << i;
	}
	return passed;
}

__attribute__((target("avx2"))) static uint64_t
filter_words_avx2(const struct address_filter *filter, const word_t *words)
{
	const __m256i set = _mm256_loadu_si256((const __m256i *)filter->bits);
	const __m256i high = _mm256_set1_epi64x(HIGH_ADDRESS_BITS);
	const __m256i lane_bit = _mm256_set1_epi64x(31);
	uint64_t passed = 0;

#pragma GCC unroll 16
	for (size_t i = 0; i < 64; i += 4) {
		__m256i word = _mm256_loadu_si256((const __m256i *)&words[i]);
		__m256i bit = _mm256_srli_epi64(word, ADDRESS_FILTER_SHIFT);
		__m256i lane = _mm256_permutevar8x32_epi32(
			set, _mm256_srli_epi64(bit, 5));
		__m256i in_set = _mm256_slli_epi64(
			_mm256_srlv_epi64(lane, bit & lane_bit), 63);
		__m256i small =
			_mm256_cmpeq_epi64(word & high, _mm256_setzero_si256());

		passed |=
			(uint64_t)_mm256_movemask_pd((__m256d)(in_set & ~small))
			<< i;
	}
	return passed;
}

uint64_t (*cpu_filter_words)(const struct address_filter *filter,
			     const word_t *words) = filter_words_scalar;

void cpu_init(void)
{
	__builtin_cpu_init();
	if (__builtin_cpu_supports("avx2"))
		cpu_filter_words = filter_words_avx2;
}

uintptr_t cpu_program_counter(const ucontext_t *context)
{
	return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

enum cpu_activity cpu_activity(const ucontext_t *context)
{
	enum { SYSCALL_BYTES = 2, REP = 0xf3, MOVSB = 0xa4, MOVSD = 0xa5 };
	uintptr_t counter = cpu_program_counter(context);
	const uint8_t *code = (const uint8_t *)counter;
	/* The syscall instruction leaves the address that follows it here. */
	uintptr_t resume = (uintptr_t)context->uc_mcontext.gregs[REG_RCX];

	/* A call that will restart has been wound back to the instruction. */
	if (resume == counter || resume == counter + SYSCALL_BYTES)
		return CPU_IN_SYSTEM_CALL;
	if (code[0] == REP && (code[1] == MOVSB || code[1] == MOVSD))
		return CPU_IN_STRING_COPY;
	return CPU_COMPUTING;
}
