// Formats the errors and notes by which the C core reports to its Lua caller. An error's message goes into a fixed
// buffer, so that a failure can be reported even when memory has run out. Each note is allocated on the heap.
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_set(Error *error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
  error->out_of_memory = false;
}

void error_set_memory(Error *error) { *error = (Error){.out_of_memory = true, .message = "out of memory"}; }

void error_set_system(Error *error, int number, const char *subject, const char *action) {
  if (number == ENOMEM)
    error_set_memory(error);
  else
    error_set(error, "%s: %s%s%s", subject, action, *action ? ": " : "", strerror(number));
}

bool notes_add(Notes *notes, const char *format, ...) {
  if (!vec_reserve(notes, 1))
    return false;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&notes->items[notes->count], format, arguments);
  va_end(arguments);
  notes->count += length >= 0;
  return length >= 0;
}

bool notes_copy(Notes *notes, const Notes *from) {
  bool ok = true;
  for (size_t i = 0; ok && i < from->count; i++)
    ok = notes_add(notes, "%s", from->items[i]);
  return ok;
}

void notes_free(Notes *notes) {
  for (size_t i = 0; i < notes->count; i++)
    free(notes->items[i]);
  vec_free(notes);
}
