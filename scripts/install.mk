# `make install` and `make deb`. docs/guide/installing.md describes them.
PREFIX ?= /usr/local
# zsh and dash leave the tilde in `PREFIX=~/.local` as it is.
override PREFIX := $(if $(filter ~/%,$(firstword $(PREFIX))),$(subst ~/,$(HOME)/,$(PREFIX)),$(PREFIX))
BINDIR ?= $(PREFIX)/bin
LUADIR ?= $(PREFIX)/share/lua/5.4
LIBDIR ?= $(PREFIX)/lib/lua/5.4
CMAKEDIR ?= $(PREFIX)/share/cmake/preinline
DOCDIR ?= $(PREFIX)/share/doc/preinline
MANDIR ?= $(PREFIX)/share/man
BASHDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions

VERSION = $(shell sed -n 's/^  version = "\(.*\)",$$/\1/p' lua/preinline/init.lua)

# The installed command looks for LUA on the path, unless LUA is a path itself.
INSTALLED_LUA = $(if $(findstring /,$(LUA)),$(abspath $(LUA)),$(LUA))

# $(call install_trees,WHAT,FOLDER) copies files and folders, for all to read.
install_trees = umask 022 && mkdir -p "$2" && tar -cf - --mode=u=rwX,go=rX $1 | tar -xpf - --no-same-owner -C "$2"

DOCUMENTS := README.md CHANGELOG.md CONTRIBUTING.md LICENSE docs examples
EXAMPLES_OUTPUT := build target Cargo.lock maze preinline.prof .preinline-state

.PHONY: install install-files uninstall deb check-install

install: install-files $(BUILD)/share/man $(BUILD)/share/bash $(BUILD)/share/zsh
	install -D -m 644 $(BUILD)/share/man "$(DESTDIR)$(MANDIR)/man1/preinline.1"
	install -D -m 644 $(BUILD)/share/bash "$(DESTDIR)$(BASHDIR)/preinline"
	install -D -m 644 $(BUILD)/share/zsh "$(DESTDIR)$(ZSHDIR)/_preinline"

$(BUILD)/share/%: $(MODULE) $(shell find lua scripts/reference -name "*.lua")
	@mkdir -p $(@D)
	$(PRINT_DOCUMENT) $* >$@

# All but what is printed from the command's own definitions. This is what a rock holds.
install-files: $(MODULE) $(PRELOAD)
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)/preinline" $(MODULE) $(PRELOAD)
	places=$$(realpath -m --relative-to="$(DESTDIR)$(BINDIR)" "$(DESTDIR)$(LUADIR)" "$(DESTDIR)$(LIBDIR)" | sed 's/.*/[[&]],/') \
	  lua="$(INSTALLED_LUA)" awk 'NR == 1 { $$0 = (ENVIRON["lua"] ~ /^\// ? "#!" : "#!/usr/bin/env ") ENVIRON["lua"] } \
	    /^local LUA = / { $$0 = "local LUA = [[" ENVIRON["lua"] "]]" } \
	    /^local PLACES = / { $$0 = "local PLACES = { " ENVIRON["places"] " }" } 1' preinline.lua | \
	  install -D -m 755 /dev/stdin "$(DESTDIR)$(BINDIR)/preinline"
	$(call install_trees,-C lua preinline,$(DESTDIR)$(LUADIR))
	$(call install_trees,$(EXAMPLES_OUTPUT:%=--exclude=%) $(DOCUMENTS),$(DESTDIR)$(DOCDIR))
	install -D -m 644 -t "$(DESTDIR)$(CMAKEDIR)" examples/builds/sample-profile.cmake
	echo 'include("$${CMAKE_CURRENT_LIST_DIR}/sample-profile.cmake")' | \
	  install -m 644 /dev/stdin "$(DESTDIR)$(CMAKEDIR)/preinline-config.cmake"

uninstall:
	rm -rf "$(DESTDIR)$(LIBDIR)/preinline" "$(DESTDIR)$(LUADIR)/preinline" "$(DESTDIR)$(BINDIR)/preinline" \
	  "$(DESTDIR)$(MANDIR)/man1/preinline.1" "$(DESTDIR)$(BASHDIR)/preinline" "$(DESTDIR)$(ZSHDIR)/_preinline"
	rm -f "$(DESTDIR)$(CMAKEDIR)/sample-profile.cmake" "$(DESTDIR)$(CMAKEDIR)/preinline-config.cmake"
	for name in $(DOCUMENTS); do rm -rf "$(DESTDIR)$(DOCDIR)/$$name"; done
	for folder in "$(DESTDIR)$(CMAKEDIR)" "$(DESTDIR)$(DOCDIR)"; do \
	  [ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; done

deb: | $(SETUP)
	@scripts/build-deb "$(VERSION)" "$(BUILD)"

check-install: | $(SETUP)
	@scripts/check-install
