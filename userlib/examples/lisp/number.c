// SPDX-License-Identifier: MIT
/* Built-in procedures on integers. A result that does not fit is an error. */
#include "lisp.h"

static int64_t in_range(__int128 result)
{
	if (result < INTEGER_MIN || result > INTEGER_MAX)
		fail("integer overflow");
	return (int64_t)result;
}

static int64_t as_divisor(value v)
{
	if (!as_integer(v))
		fail("division by zero");
	return as_integer(v);
}

DEFINE_BUILTIN(add)
{
	int64_t sum = 0;

	for (int i = 0; i < count; i++)
		sum = in_range(sum + as_integer(arguments[i]));
	return from_integer(sum);
}

DEFINE_BUILTIN(subtract)
{
	int64_t from = count == 2 ? as_integer(arguments[0]) : 0;

	return from_integer(in_range(from - as_integer(arguments[count - 1])));
}

DEFINE_BUILTIN(multiply)
{
	int64_t product = 1;

	for (int i = 0; i < count; i++)
		product =
			in_range((__int128)product * as_integer(arguments[i]));
	return from_integer(product);
}

DEFINE_BUILTIN(divide)
{
	return from_integer(
		in_range(as_integer(arguments[0]) / as_divisor(arguments[1])));
}

DEFINE_BUILTIN(divide_for_remainder)
{
	return from_integer(as_integer(arguments[0]) %
			    as_divisor(arguments[1]));
}

DEFINE_BUILTIN(bitwise_and)
{
	int64_t bits = -1;

	for (int i = 0; i < count; i++)
		bits &= as_integer(arguments[i]);
	return from_integer(bits);
}

DEFINE_BUILTIN(bitwise_or)
{
	int64_t bits = 0;

	for (int i = 0; i < count; i++)
		bits |= as_integer(arguments[i]);
	return from_integer(bits);
}

DEFINE_BUILTIN(bitwise_not)
{
	return from_integer(~as_integer(arguments[0]));
}

DEFINE_BUILTIN(equal)
{
	return from_bool(as_integer(arguments[0]) == as_integer(arguments[1]));
}

DEFINE_BUILTIN(less)
{
	return from_bool(as_integer(arguments[0]) < as_integer(arguments[1]));
}

DEFINE_BUILTIN(greater)
{
	return from_bool(as_integer(arguments[0]) > as_integer(arguments[1]));
}

const struct builtin number_builtins[] = {
	{ BUILTIN, "+", 0, MAX_ARGUMENTS, add },
	{ BUILTIN, "-", 1, 2, subtract },
	{ BUILTIN, "*", 0, MAX_ARGUMENTS, multiply },
	{ BUILTIN, "quotient", 2, 2, divide },
	{ BUILTIN, "remainder", 2, 2, divide_for_remainder },
	{ BUILTIN, "bitwise-and", 0, MAX_ARGUMENTS, bitwise_and },
	{ BUILTIN, "bitwise-or", 0, MAX_ARGUMENTS, bitwise_or },
	{ BUILTIN, "bitwise-not", 1, 1, bitwise_not },
	{ BUILTIN, "=", 2, 2, equal },
	{ BUILTIN, "<", 2, 2, less },
	{ BUILTIN, ">", 2, 2, greater },
	{ 0 }
};
