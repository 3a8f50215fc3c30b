// The samples of one context. They are stored packed, at about three bytes each, and unpacked to be worked on.
#ifndef PREINLINE_PROFILE_BODY_H
#define PREINLINE_PROFILE_BODY_H

#include "base/number.h"
#include "base/pool.h"
#include "profile/names.h"

// A line offset or probe index above a discriminator, so that sites compare as numbers.
typedef uint64_t Site;

enum { MAX_LINE_OFFSET = 65535, SITE_TEXT_BYTES = 24 };

static inline Site site_make(uint32_t line, uint32_t discriminator) { return (uint64_t)line << 32 | discriminator; }
static inline uint32_t site_line(Site site) { return (uint32_t)(site >> 32); }
static inline uint32_t site_discriminator(Site site) { return (uint32_t)site; }

// Writes `3` or `3.1` with a NUL, and returns its length.
size_t site_format(Site site, char text[SITE_TEXT_BYTES]);

typedef enum { SAMPLE_LINE, SAMPLE_TARGET, SAMPLE_VTABLE } SampleKind;

// Whoever adds a SAMPLE_TARGET also adds a SAMPLE_LINE at its site, if only of count 0.
typedef struct {
  Site site;
  uint64_t count;
  NameId name; // NO_NAME in a SAMPLE_LINE.
  SampleKind kind;
} Sample;

// "Normal" samples rise by site, kind and name id, with no repeats.
typedef VEC(Sample) Samples;

static inline int sample_compare(const void *left, const void *right) {
  const Sample *a = left, *b = right;
  if (a->site != b->site)
    return a->site < b->site ? -1 : 1;
  return COMPARE((uint64_t)a->kind << 32 | a->name, (uint64_t)b->kind << 32 | b->name);
}

// The first `settled` bytes are normal. Small additions to a large body wait behind them, which keeps a long run of
// merges linear. A zeroed body is empty. In one that body_visit has opened (open_body.h), `settled` is BODY_OPEN.
typedef struct {
  uint8_t *bytes;
  uint32_t size, normal_size;
} Body;

// The memory of a profile's bodies. A zeroed one is ready.
typedef struct {
  Pool pool;
  Samples unpacked, spare;
  Bytes packed, sum;
  bool saturated; // Adding bodies has stopped a count at 2^64-1.
} BodyStore;

// Functions that return bool fail only when memory runs out.

// Sorts, and adds up repeats.
bool samples_normalise(Samples *samples, BodyStore *store);
// Searches normal samples; NULL if there is none.
Sample *samples_find(const Samples *samples, Site site, SampleKind kind, NameId name);

// Replaces `out` with the body's normal samples.
bool body_load(const Body *body, Samples *out, BodyStore *store);
// Both take samples in any order, and leave them normal.
bool body_replace(Body *body, Samples *samples, BodyStore *store);
bool body_add(Body *body, Samples *samples, BodyStore *store);
// Adds another body of the same profile.
bool body_merge(Body *body, const Body *other, BodyStore *store);
// Makes the whole body normal.
bool body_normalise(Body *body, BodyStore *store);
// The sum of the line counts.
uint64_t body_sum(const Body *body);
// The sum of the lines at the lowest site, of which only the bits in `mask` count. That site is UINT64_MAX if there are
// no lines.
Sample body_lowest_line(const Body *body, Site mask);

static inline bool body_visit(Body *body, BodyStore *store) { return body_normalise(body, store); }
uint64_t body_count(const Body *body, Site site);
// Replaces `out` with the normal samples of one site and kind.
bool body_select(const Body *body, Site site, SampleKind kind, Samples *out, BodyStore *store);
typedef struct {
  uint64_t before, after;
} LineSums;

bool body_set(Body *body, Sample sample, LineSums *sums, BodyStore *store);
// Ignores the sample's count. `*found` says whether it was there.
bool body_clear(Body *body, Sample sample, LineSums *sums, BodyStore *store);

void body_free(Body *body, BodyStore *store);
void body_store_free(BodyStore *store);

// Reads a body without allocating. Samples may come out of order or repeated, so this suits sums alone.
typedef struct {
  const uint8_t *at;
  size_t left;
} BodyCursor;

static inline BodyCursor body_cursor(const Body *body) { return (BodyCursor){body->bytes, body->size}; }

__attribute__((always_inline)) static inline bool body_next(BodyCursor *cursor, Sample *sample) {
  if (!cursor->left)
    return false;
  const uint8_t *at = cursor->at;
  uint64_t tag = uleb_get(&at);
  sample->kind = (SampleKind)(tag & 3);
  sample->site = (tag >> 3) << 32 | (tag & 4 ? uleb_get(&at) : 0);
  sample->name = tag & 3 ? (NameId)uleb_get(&at) : NO_NAME;
  sample->count = uleb_get(&at);
  cursor->left -= (size_t)(at - cursor->at);
  cursor->at = at;
  return true;
}

#endif
