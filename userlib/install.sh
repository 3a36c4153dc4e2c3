#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Usage: install.sh BUILT_LIBRARIES SONAME VERSION
# The work of `make install`, which sets INSTALL_PREFIX and INSTALL_DESTDIR.
set -euo pipefail
umask 022

built=$1 soname=$2 version=$3

# Shells such as dash leave the tilde of PREFIX=~/x alone.
prefix=$(realpath -ms -- "${INSTALL_PREFIX/#\~\//$HOME/}")
if [[ $prefix == *[[:space:],:\#\$\\\"\']* ]]; then
	echo "gcarena: pkg-config or the linker would misread this PREFIX: $prefix" >&2
	exit 1
fi
root=$INSTALL_DESTDIR$prefix

# The loader finds /usr/lib unaided; even /usr/local/lib would need ldconfig.
rpath=" -Wl,-rpath,\${libdir}"
[[ $prefix != /usr ]] || rpath=

echo "  INSTALL $root" >&2
install -D -m 644 -t "$root/lib" "$built/libgcarena.a" "$built/$soname"
ln -sf "$soname" "$root/lib/libgcarena.so"
# In a folder of its own, where only a program that is pointed at it looks.
install -D -m 644 -t "$root/lib/gcarena" "$built/gcarena/libgc.so.1"
install -D -m 644 -t "$root/include" userlib/include/*.h
install -D -m 644 -t "$root/include/gcarena" userlib/include/gcarena/*.h
install -D -m 644 -t "$root/include/linux" uapi/linux/gcarena.h

mkdir -p "$root/lib/pkgconfig"
cat >"$root/lib/pkgconfig/gcarena.pc" <<END
prefix=$prefix
libdir=\${prefix}/lib
includedir=\${prefix}/include

Name: gcarena
Description: Generational, compacting garbage collector for C
Version: $version
Cflags: -I\${includedir}
Libs: -L\${libdir}$rpath -lgcarena
END
