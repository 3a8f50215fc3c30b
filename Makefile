BUILD ?= build
CFLAGS ?= -O2 -g
LUA_INCDIR ?= /usr/include/lua5.4

SOURCES := $(wildcard csrc/*/*.c)
OBJECTS := $(SOURCES:csrc/%.c=$(BUILD)/obj/%.o)
LANGUAGE := -std=c11 -D_GNU_SOURCE -Icsrc -isystem $(LUA_INCDIR)
LIBS := -ldw -lelf -lz -lmd -lstdc++ -lm

$(BUILD)/preinline/core.so: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared -pthread $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/obj/%.o: csrc/%.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) -Wall -Wextra -fPIC -pthread -fvisibility=hidden -MMD -MP $(CFLAGS) -c -o $@ $<

-include $(OBJECTS:.o=.d)
