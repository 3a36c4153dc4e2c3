#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Each checker of the debug kernel fails a run, and the kernel is built only once.

# shellcheck source=selftests/targets/helpers.sh
. "$GCARENA_SOURCE/selftests/targets/helpers.sh"

is_not_rebuilt() {
	local kernel=$GCARENA_DOWNLOADS/linux-debug

	cat "$GCARENA_SOURCE/selftests/vm/debug.config" - <<<'# A comment.' >"$scratch/config"
	capture "$GCARENA_SOURCE/selftests/vm/build-kernel" \
		"$GCARENA_DOWNLOADS/kernel-source" "$scratch/config" "$kernel"
	same "$status $stderr" '0 ' && [[ $kernel/bzImage -ot $scratch/config ]]
}

check 'a newer fragment with the same options builds nothing' is_not_rebuilt
check 'KASAN fails the run' fault_fails overrun 'KASAN: slab-out-of-bounds' debug
check 'lockdep fails the run' fault_fails inversion 'circular locking dependency' debug
check 'a lost page fails the run' fault_fails page '^vm: the module leaked pages$' debug
check 'a lost object fails the run, by name' fault_fails 'objects objects' \
	'\+0x.* \[gcarena\]' debug
check 'so does one lost at rmmod' fault_fails objects '^vm: kmemleak found leaks$' debug
finish
