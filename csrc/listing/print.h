// Prints the small pieces that the listings of `show --sample` are made of: text, numbers, sites, names and contexts.
// The functions return no errors, since the output remembers a failed write and the writer a lack of memory.
//
// Names come from an untrusted file. So print_name and print_context escape control characters and invalid UTF-8, which
// keeps a name from sending commands to a terminal or forging a line of the listing.
#ifndef PREINLINE_LISTING_PRINT_H
#define PREINLINE_LISTING_PRINT_H

#include "format/common/writer.h"

void print_spaces(Output *output, size_t count);
// These two print `before`, and then the number, or the site as `3` or `3.1`.
void print_number(Output *output, const char *before, uint64_t number);
void print_site(Output *output, const char *before, Site site);
// Prints like printf, but at most 255 bytes, so the text must not include a name.
void print_format(Output *output, const char *format, ...) __attribute__((format(printf, 2, 3)));
void print_name(Output *output, const char *name);
// Prints a node's calling context, such as `main:3 @ f`. Unlike in a text profile, no name is quoted.
void print_context(ProfileWriter *writer, NodeId id);

#endif
