// Runs a file of commands, in C or C++, and prints a checksum of their results.
//
// A command is a word and its text, which goes on over indented lines. "repeat N" runs the commands up to the next
// "repeat" N times, and "#" is a comment. A text is expanded anew each time, from one stream of random numbers:
//   «a¦b¦c» one of them    «#N» a number below N    «+» a serial number    «@» a word    «*N text» N copies
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OPEN = 1, OR, CLOSE };

static unsigned long long checksum, results, random_state = 1;
static char expansion[1 << 22], *expansion_end;

static void add_number(long long number) {
  results++;
  checksum = checksum * 1000003 + number;
}

static void add_bytes(const char *bytes, size_t size) {
  add_number(size);
  for (size_t i = 0; i < size; i += 1 + size / 64)
    checksum = checksum * 31 + (unsigned char)bytes[i];
}

static void fail(const char *problem, const char *text) {
  fprintf(stderr, "%s: %.200s\n", problem, text);
  exit(1);
}

static unsigned random_below(unsigned limit) {
  random_state = random_state * 6364136223846793005 + 1442695040888963407;
  return (random_state >> 33) % limit;
}

static void put(char c) {
  if (expansion_end == expansion + sizeof expansion)
    fail("too long", expansion);
  *expansion_end++ = c;
}

static void put_number(unsigned number) {
  if (number >= 10)
    put_number(number / 10);
  put('0' + number % 10);
}

static const char *end_of_choice(const char *at) {
  for (int depth = 0; depth || (*at != OR && *at != CLOSE); at++) {
    if (!*at)
      fail("a bracket is not closed", expansion);
    depth += (*at == OPEN) - (*at == CLOSE);
  }
  return at;
}

static void expand(const char *at) {
  static unsigned serial;
  for (; *at && *at != OR && *at != CLOSE; at++) {
    if (*at != OPEN) {
      put(*at);
      continue;
    }
    const char *choices[16] = {++at};
    unsigned count = 1;
    while (*(at = end_of_choice(at)) == OR && count < 16)
      choices[count++] = ++at;
    const char *body = choices[count > 1 ? random_below(count) : 0];
    if (count > 1) {
      expand(body);
    } else if (*body == '#') {
      put_number(random_below(atoi(body + 1)));
    } else if (*body == '+') {
      put_number(++serial);
    } else if (*body == '@') {
      for (int i = 0, length = 3 + random_below(6); i < length; i++)
        put(i % 2 ? "aeiou"[random_below(5)] : "bcdfghklmnprstvw"[random_below(16)]);
    } else {
      for (int copies = atoi(body + 1); copies > 0; copies--)
        expand(strchr(body, ' ') + 1);
    }
  }
}

// Gives each bracket a byte of its own, ends each command with a zero, and drops the indents.
static char *read_script(FILE *file, char *end, const char *limit) {
  for (int c, next; (c = getc(file)) != EOF && end + 2 < limit;) {
    ungetc(next = getc(file), file);
    if (c == 0xc2 && (next == 0xab || next == 0xa6 || next == 0xbb)) {
      getc(file);
      *end++ = next == 0xab ? OPEN : next == 0xa6 ? OR : CLOSE;
    } else if (c == '\n' && next == ' ') {
      fscanf(file, "%*[ ]");
      *end++ = '\n';
    } else {
      *end++ = c == '\n' ? 0 : c;
    }
  }
  return end;
}

static int run_script(int argc, char **argv, void (*run)(const char *command, char *text)) {
  static char script[1 << 16];
  FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
  if (!file)
    return fprintf(stderr, "usage: driver SCRIPT\n"), 2;
  const char *end = read_script(file, script, script + sizeof script), *section = script;
  fclose(file);

  int rounds = 1;
  for (const char *at = script; at < end || rounds > 1; at += strlen(at) + 1) {
    if (at >= end || !strncmp(at, "repeat ", 7)) {
      if (--rounds > 0)
        at = section;
      else
        rounds = atoi((section = at) + 7);
    } else if (*at && *at != '#') {
      expansion_end = expansion;
      expand(at);
      put(0);
      char *text = expansion + strcspn(expansion, " \n");
      if (*text)
        *text++ = 0;
      run(expansion, text);
    }
  }
  printf("results=%llu checksum=%llx\n", results, checksum);
  return 0;
}
