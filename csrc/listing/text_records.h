#ifndef PREINLINE_LISTING_TEXT_RECORDS_H
#define PREINLINE_LISTING_TEXT_RECORDS_H

#include "format/writer.h"

void text_records_print(ProfileWriter *writer, NodeId record);

#endif
