#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The guest passes on what the command did, and no fault gets past it.
# shellcheck disable=SC2016 # commands are quoted for the guest's shell

# shellcheck source=selftests/targets/helpers.sh
. ./helpers.sh

test_command_line() {
	local text=$'it\'s "$HOME" $$ $(error expanded) $( `x` \\ # %\n\tsecond  line'

	export GCARENA_NOTE=$text
	capture top_make vm KERNEL=6.1-cloud TIMEOUT=120 RUN="cat <<'END'
$text
END
"'printf "%s\n" "$GCARENA_NOTE" >/dev/stderr; uname -r; exit 7'
	check 'RUN arrives as typed' same "${stdout%$'\n'*}" "$text"
	check 'GCARENA_ variables arrive as set' same "${stderr%$'\n'*}" "$text"
	check 'KERNEL chooses the kernel' matches "$stdout" '^6\.1\..*-cloud-amd64$'
	check 'make fails with the command' matches "$status $stderr" '^2 '
	check 'make names the status' matches "$stderr" 'Error 7$'
}

test_surroundings() {
	mkdir "$scratch/a folder's name" && cd "$scratch/a folder's name" || exit
	echo from the host >input
	capture "$vm" -t 120 '
		cp input output
		nproc >cpus
		sed -n "s/^MemTotal: *\(.*\) kB/\1/p" /proc/meminfo >memory
		cat /proc/mounts >mounts
		ls -l /dev/gcarena >device
		sleep 1000 </dev/gcarena &
		seq 200000
		exit 42'
	check 'the exact status comes back' same "$status" 42
	check 'long output is whole' same "$(cksum <<<"$stdout")" "$(seq 200000 | cksum)"
	check 'standard error has no noise' same "$stderr" ''
	check 'the current folder is shared' cmp input output
	check 'there are two CPUs' test "$(<cpus)" -ge 2
	check 'there are 4 GiB' test "$(<memory)" -ge $((4 << 20))
	check 'the device is there' matches "$(<device)" '^c'
	check 'cgroup2 is mounted' matches "$(<mounts)" ' /sys/fs/cgroup cgroup2 '
	check "the host's other files are read-only" matches "$(<mounts)" ' / virtiofs ro,'
}

test_command_line
test_surroundings
check 'the deadline ends a hang' refused 124 'no result after 5 s' -t 5 'sleep 1000'
check 'a bad deadline is refused' refused 125 'number of seconds' -t soon true
check 'a bad size is refused' refused 125 'must be a size' -M 1G,share=off true
check 'output is no verdict' refused 125 'without a verdict' -t 120 \
	'echo exit 0; echo b >/proc/sysrq-trigger'
check 'a warning fails the run' fault_fails warn 'WARNING: .*commit_fault'
check 'an oops fails the run' fault_fails oops 'NULL pointer dereference'
check 'an alert fails the run' fault_fails alert 'provoked'
check 'a taint fails the run' fault_fails taint 'the kernel is tainted'
check 'a warning at unload fails the run' fault_fails leak 'WARNING: .*faulty'
check 'a failed rmmod fails the run' fault_fails stay 'failed in the guest: rmmod'
finish
