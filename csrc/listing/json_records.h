// Prints a profile's records as the JSON of `llvm-profdata show --sample --show-format=json`. listing.c calls it in
// place of the text form when `show --sample` is asked for JSON.
#ifndef PREINLINE_LISTING_JSON_RECORDS_H
#define PREINLINE_LISTING_JSON_RECORDS_H

#include "format/common/writer.h"

// Prints all records as one array. As in LLVM, a context is named by its innermost function alone.
void json_records_print(ProfileWriter *writer);

#endif
