// How the C core reports to its caller, since it never prints or exits. A function that fails fills an Error and
// returns false or NULL. Warnings and other remarks for the user are collected as Notes. The Lua bindings pass both on.
#ifndef PREINLINE_BASE_ERROR_H
#define PREINLINE_BASE_ERROR_H

#include "base/vec.h"

// The reason for a failure, worded for the user.
typedef struct {
  bool out_of_memory; // No input is to blame, so callers must not ignore or reword this failure.
  char message[1024];
} Error;

// Messages for the user, which the list owns. A zeroed list is empty.
typedef VEC(char *) Notes;

// Sets the message as printf would, and truncates it if it is too long.
void error_set(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Records that memory ran out.
void error_set_memory(Error *error);
// Records a failed system call as "subject: action: reason", where the reason is strerror's text for `number`. The
// action may be empty. ENOMEM counts as running out of memory.
void error_set_system(Error *error, int number, const char *subject, const char *action);

// These macros set the error and evaluate to false, so that a caller can write `return fail(error, ...)`.
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_memory(error) (error_set_memory(error), false)
#define fail_system(...) (error_set_system(__VA_ARGS__), false)

// notes_add appends one formatted note, and notes_copy all those of another list. Both fail only when memory runs out.
bool notes_add(Notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));
bool notes_copy(Notes *notes, const Notes *from);
void notes_free(Notes *notes);

#endif
