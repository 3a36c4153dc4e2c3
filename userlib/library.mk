# SPDX-License-Identifier: MIT
#
# The library, and the rules that every user-space program here is built by.

VERSION := 0.1.0
SONAME := libgcarena.so.0
LIB_A := $(BUILD)/lib/libgcarena.a
LIB_SO := $(BUILD)/lib/libgcarena.so

CFLAGS ?= -O2 -g
OBJCOPY ?= objcopy
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
PROGRAM_FLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -Iuserlib/include -Iuapi
LIB_FLAGS := -fPIC -fvisibility=hidden -ftls-model=initial-exec -Iuserlib

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$1)

LIB_SOURCES := $(sort $(wildcard \
	$(patsubst %,userlib/%/*.c,api collector heap backend base)))
LIB_OBJECTS := $(call objects,$(LIB_SOURCES))

# Recipe: compiles $< with the target's own OBJECT_FLAGS.
define compile
$(call say,CC,$@)
mkdir -p $(@D)
$(CC) $(PROGRAM_FLAGS) $(OBJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) \
	-MMD -MP -MT $@ -MF $(partial).d -c $< -o $(partial) && \
	mv -f $(partial).d $(@:.o=.d) && $(publish)
endef

# Recipe: links the target's objects and archives, with its own LINK_FLAGS.
define link
$(call say,LD,$@)
mkdir -p $(@D)
$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(LINK_FLAGS) \
	-o $(partial) && $(publish)
endef

# Recipe: rewrites the target only when the text differs, so that whatever
# depends on it is rebuilt when the text changes.
define record
mkdir -p $(@D)
printf '%s\n' '$(subst ','\'',$1)' >$(partial) && \
	if cmp -s $(partial) $@; then rm $(partial); else $(publish); fi
endef

FLAGS_RECORD := $(BUILD)/obj/flags
SOURCES_RECORD := $(BUILD)/obj/sources

$(FLAGS_RECORD): FORCE
	$(call record,$(CC) $(PROGRAM_FLAGS) $(LIB_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS))

$(SOURCES_RECORD): FORCE
	$(call record,$(LIB_SOURCES))

$(BUILD)/obj/%.o: %.c $(FLAGS_RECORD)
	$(compile)

$(LIB_OBJECTS): private OBJECT_FLAGS := $(LIB_FLAGS)

# One object, so that internal names can be local and clash with no program's.
$(BUILD)/obj/gcarena.o: $(LIB_OBJECTS) $(SOURCES_RECORD)
	$(call say,LD,$@)
	$(CC) $(CFLAGS) -r -nostdlib $(LIB_OBJECTS) -o $(partial) && \
		$(OBJCOPY) --localize-hidden $(partial) && $(publish)

$(LIB_A): $(BUILD)/obj/gcarena.o
	$(call say,AR,$@)
	mkdir -p $(@D)
	$(AR) qcsD $(partial) $< && $(publish)

# nodelete: threads and signal handlers outlive a dlclose(). now: lazy binding
# takes the loader's lock, which a stopped thread may hold.
$(BUILD)/lib/$(SONAME): private LINK_FLAGS := -shared \
	-Wl,-soname,$(SONAME),-z,nodelete,-z,now,-z,defs
$(BUILD)/lib/$(SONAME): $(LIB_OBJECTS) $(SOURCES_RECORD)
	$(link)

$(LIB_SO): $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $@

.PHONY: lib
lib: $(LIB_A) $(LIB_SO)

-include $(shell find $(BUILD)/obj -name '*.d' ! -name '*.tmp.d' 2>/dev/null)
