# SPDX-License-Identifier: MIT

PREFIX ?= /usr/local

# Through the environment, so that no character of a path is read as syntax.
install: export INSTALL_PREFIX = $(PREFIX)
install: export INSTALL_DESTDIR = $(DESTDIR)

.PHONY: install
install: lib
	userlib/install.sh $(BUILD)/lib $(SONAME) $(VERSION)
