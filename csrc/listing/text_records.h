// Prints one record of a profile, with its inlinees, in the indented text form of `llvm-profdata show --sample`.
// listing.c calls it for each record of `show --sample`, whose output must suit scripts that were written for
// llvm-profdata.
#ifndef PREINLINE_LISTING_TEXT_RECORDS_H
#define PREINLINE_LISTING_TEXT_RECORDS_H

#include "format/common/writer.h"

// Prints a top-level record. NO_NODE prints as an empty record with no name, which is what llvm-profdata shows for a
// function that the profile lacks.
void text_records_print(ProfileWriter *writer, NodeId record);

#endif
