// What the parts of a listing share. Running out of memory is kept in the writer.
#ifndef PREINLINE_LISTING_PRINT_H
#define PREINLINE_LISTING_PRINT_H

#include "format/writer.h"

static inline void print_text(Output *output, const char *text) { output_write(output, text, strlen(text)); }
void print_spaces(Output *output, size_t count);
// Both write `before` first.
void print_number(Output *output, const char *before, uint64_t number);
void print_site(Output *output, const char *before, Site site);
// For a short line that holds no name.
void print_format(Output *output, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Measures a character of UTF-8, or as much of a broken one as is right. Returns whether it is whole.
bool print_scan_utf8(const uint8_t *at, size_t *length);
// These two spell out control characters and broken ones, so that a name can neither steer a terminal nor forge a line.
void print_name(Output *output, const char *name);
void print_context(ProfileWriter *writer, NodeId id);

#endif
