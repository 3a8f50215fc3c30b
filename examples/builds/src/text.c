#include "words.h"

static unsigned seed = 1;

static unsigned below(unsigned limit) {
  seed = seed * 1664525 + 1013904223;
  return (seed >> 8) % limit;
}

static char *add_syllable(char *end) {
  *end++ = "ktmn"[below(4)];
  *end++ = "aio"[below(3)];
  return end;
}

void make_word(char word[WORD_SIZE], int syllables) {
  char *end = add_syllable(word);
  while (--syllables > 0 && below(4) != 0)
    end = add_syllable(end);
  *end = 0;
}
