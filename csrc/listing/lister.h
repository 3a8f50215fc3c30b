// What the parts of a listing share. Running out of memory is kept in the writer.
#ifndef PREINLINE_LISTING_LISTER_H
#define PREINLINE_LISTING_LISTER_H

#include "format/writer.h"

void list_record_as_text(Writer *writer, NodeId record);
void list_records_as_json(Writer *writer);
void list_summary(Output *output, const Summary *summary);
void list_hot_records(Writer *writer, uint64_t threshold, uint64_t limit);

static inline void list_text(Output *output, const char *text) { output_write(output, text, strlen(text)); }
void list_spaces(Output *output, size_t count);
// Both write `before` first.
void list_number(Output *output, const char *before, uint64_t number);
void list_site(Output *output, const char *before, Site site);
// For a short line that holds no name.
void list_format(Output *output, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Measures a character of UTF-8, or as much of a broken one as is right. Returns whether it is whole.
bool measure_character(const uint8_t *at, size_t *length);
// These two spell out control characters and broken ones, so that a name can neither steer a terminal nor forge a line.
void list_name(Output *output, const char *name);
void list_context(Writer *writer, NodeId id);

#endif
