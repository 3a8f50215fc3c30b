#ifndef PREINLINE_LISTING_JSON_RECORDS_H
#define PREINLINE_LISTING_JSON_RECORDS_H

#include "format/writer.h"

void json_records_print(ProfileWriter *writer);

#endif
