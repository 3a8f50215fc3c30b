#ifndef WORDS_H
#define WORDS_H

enum { WORD_SIZE = 16 };

// Writes a made-up word of at most `syllables` syllables.
void make_word(char word[WORD_SIZE], int syllables);

// Adds `step` to the word's count, and returns the sum. A step of 0 only looks.
long count_word(const char *word, int step);

#endif
