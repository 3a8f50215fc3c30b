# `make` builds the Lua module. CONTRIBUTING.md describes the other targets.
BUILD ?= build
CFLAGS ?= -O2 -g
LUA ?= lua5.4
LUA_INCDIR ?= /usr/include/lua5.4

CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22

MODULE := $(BUILD)/preinline/core.so
SOURCES := $(sort $(shell find csrc -name "*.c" ! -path "csrc/preload/*"))
OBJECTS := $(SOURCES:csrc/%.c=$(BUILD)/obj/%.o)
LANGUAGE := -std=c11 -D_GNU_SOURCE -Wall -Wextra -Icsrc -isystem $(LUA_INCDIR)
LIBS := -lelf -lZydis -lzstd -ldeflate -lz -lmd -liberty -lm

# The library that `record` preloads where perf may not run. It reads the registers of x86-64, and replaces parts of glibc.
PRELOAD := $(if $(and $(filter x86_64,$(shell uname -m)),$(shell getconf GNU_LIBC_VERSION 2>/dev/null)),$(BUILD)/preinline/preload.so)

# With -j, as in `make -j setup test`, the other goals must still wait for their packages.
SETUP := $(filter setup setup-dev,$(MAKECMDGOALS))

export PREINLINE_BUILD := $(abspath $(BUILD))
export PATH := $(CURDIR)/.tools/bin:$(PATH)

# The specs and the scripts call the interpreter lua5.4. If LUA names another, a link on the path stands for it.
ifneq ($(LUA),lua5.4)
LUA_LINK := $(PREINLINE_BUILD)/bin/lua5.4
PATH := $(dir $(LUA_LINK)):$(PATH)
.PHONY: $(LUA_LINK)
$(LUA_LINK): | $(SETUP)
	@mkdir -p $(@D) && ln -sf "$$(realpath -s "$$(command -v $(LUA))")" $@
endif

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all setup setup-dev demo speedup test test-long test-all test-fast sanitize sanitize-threads bench fuzz reference clean

all: $(MODULE) $(PRELOAD)

$(MODULE): $(OBJECTS) csrc/exports.map
	@mkdir -p $(@D)
	$(CC) -shared -pthread -Wl,--version-script=csrc/exports.map $(CFLAGS) $(LDFLAGS) -o $@ $(OBJECTS) $(LIBS)

# It runs inside the user's programs, so it takes none of CFLAGS, which may ask for a sanitizer. Its symbols are bound as
# it loads, since its signal handler must not enter the dynamic linker.
$(BUILD)/preinline/preload.so: $(wildcard csrc/preload/*) | $(SETUP)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -O2 -g $(filter -W%,$(CFLAGS)) -shared -fPIC -pthread -fvisibility=hidden -Wl,-z,now \
	  -o $@ $(filter %.c,$^) -ldl -lrt

$(BUILD)/obj/%.o: csrc/%.c | $(SETUP)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -fPIC -pthread -fvisibility=hidden -MMD -MP $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# This file names a library that is too old. It comes first, or the others would bury that in errors.
VERSIONS := $(BUILD)/obj/binding/versions.o
$(filter-out $(VERSIONS),$(OBJECTS)): | $(VERSIONS)

test test-long test-all sanitize sanitize-threads bench fuzz speedup check-install: | $(LUA_LINK)

-include $(OBJECTS:.o=.d)

setup:
	@LUA=$(LUA) scripts/setup $(if $(filter deb,$(MAKECMDGOALS)),--deb)

setup-dev: | $(filter setup,$(SETUP))
	@LUA=$(LUA) scripts/setup --dev

demo: $(MODULE) | $(SETUP)
	$(LUA) preinline.lua lean examples/demo/maze.prof -o $(BUILD)/maze.prof
	@echo
	@echo "That pre-inlined a recorded profile of examples/demo/maze.c. With no binary (-b), sizes are in profile lines."
	@echo "Next, \`make speedup\` runs \`preinline optimize\` on a real program, and prints how much faster it runs."

WORKLOAD ?= js
POLICY ?= lean

speedup: all
	@BUILD="$(BUILD)" LUA="$(LUA)" scripts/speedup "$(WORKLOAD)" --policy "$(POLICY)"

# SPECS chooses specs or passes options to busted: make test SPECS=spec/transform/merge_spec.lua
BUSTED = lua5.4 $(or $(shell command -v busted),$(error busted is missing: run `make setup`))

test: TAGS := --exclude-tags=long
test-long: TAGS := --tags=long
test test-long test-all: all | $(SETUP)
	@BUILD=$(BUILD) BUSTED="$(BUSTED)" spec/run $(TAGS) $(SPECS)

test-fast: override SPECS += --exclude-tags=slow
test-fast: test

SANITIZER_CFLAGS ?= -O1 -g

# Without -z nodelete, Lua unloads the module before leaks are reported, and their frames have no names.
SANITIZERS := $(SANITIZER_CFLAGS) -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

# $(call sanitized_specs,NAME,CFLAGS) builds in $(BUILD)/NAME, and runs the specs with the runtime libNAME.so. In
# LD_PRELOAD that would reach every shell and compiler too, so a stand-in for the interpreter preloads it for Lua alone.
define sanitized_specs
+$(MAKE) CC=gcc BUILD=$(BUILD)/$1 CFLAGS="$2" LDFLAGS=-Wl,-z,nodelete
printf '#!/bin/sh\nexec %s --preload %s %s "$$@"\n' "$$(command -v ld.so)" "$$(gcc -print-file-name=lib$1.so)" \
  "$$(command -v $(LUA))" >$(BUILD)/$1/lua5.4
chmod +x $(BUILD)/$1/lua5.4
export PREINLINE_BUILD="$$PREINLINE_BUILD/$1" && PATH="$$PREINLINE_BUILD:$$PATH" BUILD=$(BUILD)/$1 SANITIZER=$1 \
  $(BUSTED) $(SPECS)
endef

# gcc 12's runtime misreads a block of thread-local storage that happens to lie at one offset in its page, and then
# LeakSanitizer crashes. And some specs preload a library of their own, which comes before the runtime.
sanitize: export ASAN_OPTIONS := intercept_tls_get_addr=0:verify_asan_link_order=0
sanitize: export LSAN_OPTIONS := suppressions=$(CURDIR)/spec/leaks.supp:print_suppressions=0
sanitize: | $(SETUP)
	$(call sanitized_specs,asan,$(SANITIZERS))

sanitize-threads: | $(SETUP)
	$(call sanitized_specs,tsan,$(SANITIZER_CFLAGS) -fsanitize=thread)

bench: $(MODULE) | $(SETUP)
	@LUA_CPATH_5_4="$(BUILD)/?.so;;" LUA_PATH_5_4="lua/?.lua;lua/?/init.lua;;" $(LUA) spec/bench/run.lua $(BENCH)

fuzz: | $(SETUP)
	BUILD=$(BUILD) spec/fuzz/run $(FUZZ)

# Prints a document that is made from the source.
PRINT_DOCUMENT = $(LUA) scripts/reference/print.lua

reference: $(MODULE)
	for page in commands policy-api lua-api; do \
	  $(PRINT_DOCUMENT) $$page >$(BUILD)/page.md && mv $(BUILD)/page.md docs/reference/$$page.md || exit; done

clean:
	rm -rf $(BUILD)

include scripts/install.mk scripts/lint.mk
