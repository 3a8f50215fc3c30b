// A large body in the form in which scripts read and change single samples, each in logarithmic time. Only body.c
// calls this.
//
// Its bytes are still packed samples, so a BodyCursor reads them. But they lie in no order, without repeats, and each
// is padded to one width, so that it can be overwritten or moved. A treap over these slots holds their order.
#ifndef PREINLINE_PROFILE_OPEN_BODY_H
#define PREINLINE_PROFILE_OPEN_BODY_H

#include "profile/body.h"

enum { OPEN_SLOT_BYTES = 25 };

// Functions that return bool fail only when memory runs out, unless they say otherwise.

// Makes an empty one.
bool open_body_make(Body *out);
void open_body_free(Body *body);

// Finds the lowest sample that is not below `least`, and returns whether there is one.
bool open_body_seek(const Body *body, Sample least, Sample *out);
// The sum of the line counts.
uint64_t open_body_sum(const Body *body);

bool open_body_set(Body *body, Sample sample);
// Ignores the sample's count. Returns whether it was there.
bool open_body_clear(Body *body, Sample sample);

#endif
