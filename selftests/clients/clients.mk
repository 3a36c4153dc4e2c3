# SPDX-License-Identifier: GPL-2.0
#
# Debian's programs that link libgc, and what they run in tests and benchmarks.

CLIENTS := $(BUILD)/clients
CLIENT_SOURCES := selftests/clients/programs

QUICK_CLIENT_PACKAGES := guile-3.0 libgc-dev neko w3m
LANGUAGE_PACKAGES := $(COMPILER_PACKAGES) crystal ecl guile-3.0 neko nix-bin

# $(call compiled-clients,PATTERNS): what the matching programs are compiled to.
compiled-clients = $(addprefix $(CLIENTS)/,$(filter %.bin %.fas %.go %.n, \
	$(patsubst %.cr,%.bin,$(patsubst %.lisp,%.fas,$(patsubst %.neko,%.n,$(patsubst %.scm,%.go, \
	$(filter $1,$(notdir $(wildcard $(CLIENT_SOURCES)/*)))))))))

# $(call compile-client,COMMAND): runs it in a folder that holds only the source.
define compile-client
$(call say,COMPILE,$@)
mkdir -p $(partial) && trap 'rm -r $(partial)' EXIT && cp $< $(partial) && \
	(cd $(partial) && $1 </dev/null >&2) && mv -f $(partial)/$(@F) $@
endef

$(CLIENTS)/%.bin: $(CLIENT_SOURCES)/%.cr
	$(call compile-client,CRYSTAL_CACHE_DIR=cache crystal build --release -o $(@F) $(<F))

$(CLIENTS)/%.fas: $(CLIENT_SOURCES)/%.lisp
	$(call compile-client,ecl --norc --eval '(setf *load-verbose* nil)' \
		--eval '(ext:quit (if (compile-file "$(<F)" :verbose nil) 0 1))')

$(CLIENTS)/%.go: $(CLIENT_SOURCES)/%.scm
	$(call compile-client,guile-3.0 -c '(compile-file "$(<F)" #:output-file "$(@F)")')

$(CLIENTS)/%.n: $(CLIENT_SOURCES)/%.neko
	$(call compile-client,nekoc $(<F))

.PHONY: test-clients
selftests-clients: lib
$(foreach goal,selftests selftests-clients,$(eval packages-$(goal) += guile-3.0-libs libgc-dev))

packages-test += $(QUICK_CLIENT_PACKAGES)
test: $(call compiled-clients,%.neko %.scm)

packages-test-clients = $(packages-selftests-clients) $(QUICK_CLIENT_PACKAGES) \
	$(LANGUAGE_PACKAGES) asymptote lilypond poke
test-clients: selftests-clients $(call compiled-clients,%)
	selftests/run-clients '$(ONLY)'
