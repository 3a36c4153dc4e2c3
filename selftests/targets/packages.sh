#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# A target installs the packages that it lacks, and no others. Mocks stand in
# for apt-get and sudo.

# shellcheck source=selftests/targets/helpers.sh
. ./helpers.sh

cat >"$scratch/apt-get" <<'END'
#!/bin/sh
echo "mock apt-get $*" >&2
exit "${APT_STATUS:-0}"
END
printf '#!/bin/sh\nexec "$@"\n' >"$scratch/sudo"
chmod +x "$scratch/apt-get" "$scratch/sudo"
PATH=$scratch:$PATH

capture top_make help packages-help='make absent-package'
check 'the missing package is announced first' same "${stderr%%$'\n'*}" \
	'gcarena: installing with apt-get: absent-package'
check 'it alone is installed' matches "$stderr" '^mock apt-get .* --no-remove absent-package$'

capture top_make help packages-help=make
check 'nothing is done when all is there' same "$status $stderr" '0 '

capture top_make -n help packages-help=absent-package
check 'nothing is done in a dry run' same "$status $stderr" '0 '

APT_STATUS=100 capture top_make help packages-help=absent-package
check 'a failed installation stops make' same "$status $stdout" '2 '
finish
