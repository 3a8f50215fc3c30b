#include "words.h"

enum { SLOTS = 1 << 12 };

typedef struct {
  char word[WORD_SIZE];
  long count;
} Slot;

static Slot slots[SLOTS];

static unsigned hash(const char *word) {
  unsigned sum = 0;
  for (; *word; word++)
    sum = (sum + *word) * 2654435761u;
  return sum >> 16;
}

static int same(const char *a, const char *b) {
  while (*a && *a == *b)
    a++, b++;
  return *a == *b;
}

static Slot *find(const char *word) {
  unsigned at = hash(word) % SLOTS;
  while (slots[at].count && !same(slots[at].word, word))
    at = (at + 1) % SLOTS;
  return &slots[at];
}

long count_word(const char *word, int step) {
  Slot *slot = find(word);
  if (step && !slot->count)
    for (int i = 0; word[i]; i++)
      slot->word[i] = word[i];
  return slot->count += step;
}
