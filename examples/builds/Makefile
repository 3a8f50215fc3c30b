# make                    a build to record, in build/profiled
# make PROFILE=FILE       a build that uses the profile, in build/optimised
CC := clang-22
CFLAGS ?= -O2
BUILD ?= build/$(if $(PROFILE),optimised,profiled)
OBJECTS := $(patsubst src/%.c,$(BUILD)/%.o,$(wildcard src/*.c))

# Both builds get these, when compiling and when linking. The map keeps static names stable if a source path is absolute.
PGO_FLAGS := -g -fpseudo-probe-for-profiling -flto=thin "-ffile-prefix-map=$(CURDIR)/="

ifeq ($(PROFILE),)
PGO_FLAGS += -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls
else
PROFILE_COPY := $(BUILD)/used.prof
PGO_FLAGS += -fprofile-sample-use=$(PROFILE_COPY)
endif

$(BUILD)/words: $(OBJECTS) $(PROFILE_COPY)
	$(CC) $(CFLAGS) $(PGO_FLAGS) -fuse-ld=lld $(LDFLAGS) $(OBJECTS) -o $@

# clang's dependency files leave out the profile, so it is named here.
$(BUILD)/%.o: src/%.c $(PROFILE_COPY) | $(BUILD)
	$(CC) $(CFLAGS) $(PGO_FLAGS) -MMD -MP -c $< -o $@

# The copy is renewed only when the content differs, whatever the profile's date.
$(BUILD)/used.prof: FORCE | $(BUILD)
	@cmp -s "$(PROFILE)" $@ || cp -f "$(PROFILE)" $@

$(BUILD):
	mkdir -p $@

.PHONY: FORCE
-include $(OBJECTS:.o=.d)
