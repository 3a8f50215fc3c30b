// Counts made-up words in a hash table, and looks others up. Usage: words [THOUSANDS]
#include <stdio.h>
#include <stdlib.h>

#include "words.h"

static long learn(void) {
  char word[WORD_SIZE];
  make_word(word, 3);
  return count_word(word, 1);
}

static long recall(void) {
  char word[WORD_SIZE];
  make_word(word, 6);
  return count_word(word, 0);
}

int main(int argc, char **argv) {
  long rounds = 1000 * (argc > 1 ? atol(argv[1]) : 20000), sum = 0;
  for (long round = 0; round < rounds; round++) {
    sum += learn();
    sum -= recall();
  }
  printf("%ld\n", sum);
}
