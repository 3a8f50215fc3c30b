// How the core reports: a failing function fills an Error, and whatever the user should know goes into Notes.
#ifndef PREINLINE_BASE_ERROR_H
#define PREINLINE_BASE_ERROR_H

#include "base/vec.h"

typedef struct {
  bool out_of_memory; // No input is to blame, so callers must not ignore or reword this failure.
  char message[1024];
} Error;

typedef VEC(char *) Notes;

void error_set(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
void error_set_memory(Error *error);
// For a failed system call: the message ends with strerror's words for `number`. ENOMEM is a lack of memory.
void error_set_system(Error *error, int number, const char *subject, const char *action);

// These yield false, so that a caller can write `return fail(error, ...)`.
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_memory(error) (error_set_memory(error), false)
#define fail_system(...) (error_set_system(__VA_ARGS__), false)

// Both return false when memory runs out.
bool notes_add(Notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool notes_copy(Notes *notes, const Notes *from);
void notes_free(Notes *notes);

#endif
