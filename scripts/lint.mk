# `make lint` and `make format`. FILES narrows both: make lint FILES="csrc/base/vec.c lua/preinline/init.lua"
FILES ?= preinline.lua $(shell find .ci csrc examples lua rockspec scripts spec workloads -type f 2>/dev/null | sort)

# A line-based profile locates its samples by line, so the fixtures and the program behind docs-lines stay as they are.
RECORDED := spec/fixtures/% workloads/docs.cpp
OWN_FILES = $(filter-out $(RECORDED),$(FILES))
C_FILES = $(filter %.c %.h %.cpp,$(OWN_FILES))
LUA_FILES = $(filter %.lua %.rockspec workloads/accuracy workloads/race workloads/scale-profile,$(OWN_FILES))
PAGE_FILES = $(filter lua/preinline/report/page/%.js,$(OWN_FILES))
SHELL_FILES = $(shell awk 'FNR == 1 && /^.!.*\/(ba)?sh$$/ { print FILENAME } { nextfile }' $(OWN_FILES) /dev/null)
SHELL_FILES += $(filter workloads/projects/%/recipe,$(OWN_FILES))
PRETTIER := prettier --print-width 120
TIDY_CHECKS := $(addprefix tidy/,$(filter csrc/%.c spec/fuzz/%.c,$(OWN_FILES)))

.PHONY: lint lint-format lint-format-c lint-format-lua lint-format-page lint-lua lint-types lint-shell lint-c format
.PHONY: $(TIDY_CHECKS)

lint: lint-format lint-lua lint-types lint-shell lint-c

lint-format: lint-format-c lint-format-lua lint-format-page

lint-format-c: | $(SETUP)
	@$(if $(C_FILES),$(CLANG_FORMAT) --dry-run --Werror $(C_FILES))

lint-format-lua: | $(SETUP)
	@$(if $(LUA_FILES),stylua --check $(LUA_FILES))

lint-format-page: | $(SETUP)
	@$(if $(PAGE_FILES),$(PRETTIER) --list-different $(PAGE_FILES))

lint-lua: | $(SETUP)
	@$(if $(LUA_FILES),luacheck --quiet --no-color $(LUA_FILES))

# Always the whole source, since types cross files. A wrong argument type is only a warning to the checker.
lint-types: | $(SETUP)
	@lua-language-server --check=. --checklevel=Warning --logpath="$$PREINLINE_BUILD/types"

lint-shell: | $(SETUP)
	@$(if $(SHELL_FILES),shellcheck $(SHELL_FILES))

lint-c: $(TIDY_CHECKS)

$(TIDY_CHECKS): tidy/%: | $(SETUP)
	@$(CLANG_TIDY) --quiet $* -- $(LANGUAGE)

format: | $(SETUP)
	@$(if $(C_FILES),$(CLANG_FORMAT) -i $(C_FILES))
	@$(if $(LUA_FILES),stylua $(LUA_FILES))
	@$(if $(PAGE_FILES),$(PRETTIER) --log-level warn --write $(PAGE_FILES))
