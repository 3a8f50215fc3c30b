// How the core reports: a failing function fills an Error, and whatever the user should know goes into Notes.
#ifndef PREINLINE_BASE_ERROR_H
#define PREINLINE_BASE_ERROR_H

#include "base/vec.h"

#define OUT_OF_MEMORY "out of memory"

typedef struct {
  char message[1024];
} Error;

typedef VEC(char *) Notes;

void error_set(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Both yield false, so that a caller can write `return fail(error, ...)`.
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_memory(error) fail(error, OUT_OF_MEMORY)

static inline bool error_is_memory(const Error *error) { return strcmp(error->message, OUT_OF_MEMORY) == 0; }

// As strerror, but with our own words for a lack of memory.
const char *error_cause(int number);

// Both return false when memory runs out.
bool notes_add(Notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool notes_copy(Notes *notes, const Notes *from);
void notes_free(Notes *notes);

#endif
