# An ordinary Makefile, which knows nothing of preinline. The manual's guides optimise this project.
CFLAGS ?= -O2

all: maze

maze: maze.c
	$(CC) $(CFLAGS) $(LDFLAGS) maze.c -o $@

.PHONY: all clean
clean:
	rm -f maze
