// The body of a profile record: the counts of its lines or probes, its call targets, and its vtable counts. LLVM keeps
// these in the BodySamples of a FunctionSamples. Each node of the profile's trie (profile.h) has one Body.
//
// Bodies take most of a profile's memory, so they are stored as packed ULEB128 numbers, about three bytes for each
// sample. Code that only adds counts up reads the packed form with a BodyCursor. Other code unpacks a body into
// Samples, changes those, and stores them back.
#ifndef PREINLINE_PROFILE_BODY_H
#define PREINLINE_PROFILE_BODY_H

#include "base/number.h"
#include "base/pool.h"
#include "profile/names.h"

// A location within a function, as LLVM's LineLocation. The high 32 bits hold the line's offset from the function's
// first line, or the probe's index, and the low 32 bits hold the discriminator. So sites compare as integers.
typedef uint64_t Site;

// LLVM allows a line offset 16 bits. SITE_TEXT_BYTES is enough for the text of any site.
enum { MAX_LINE_OFFSET = 65535, SITE_TEXT_BYTES = 24 };

static inline Site site_make(uint32_t line, uint32_t discriminator) { return (uint64_t)line << 32 | discriminator; }
static inline uint32_t site_line(Site site) { return (uint32_t)(site >> 32); }
static inline uint32_t site_discriminator(Site site) { return (uint32_t)site; }

// Writes the site as `3` or `3.1`, and returns its end.
static inline uint8_t *put_site(uint8_t *out, Site site) {
  out = put_number(out, site_line(site));
  if (!site_discriminator(site))
    return out;
  *out = '.';
  return put_number(out + 1, site_discriminator(site));
}

// Writes the site as put_site does, followed by a NUL, and returns the length of the text.
static inline size_t site_format(Site site, char text[SITE_TEXT_BYTES]) {
  char *end = (char *)put_site((uint8_t *)text, site);
  *end = '\0';
  return (size_t)(end - text);
}

typedef enum { SAMPLE_LINE, SAMPLE_TARGET, SAMPLE_VTABLE } SampleKind;

// One count at a site: how often the line ran, how often it called one function, or how often it used one vtable. Files
// store call targets as part of a line, so code that adds a SAMPLE_TARGET must also add a SAMPLE_LINE at that site, if
// only with a count of 0.
typedef struct {
  Site site;
  uint64_t count;
  NameId name; // The call target or the vtable. A SAMPLE_LINE has NO_NAME.
  SampleKind kind;
} Sample;

// A list of samples is "normal" if it is sorted by site, kind and name id, and no two samples agree in all three.
typedef VEC(Sample) Samples;

// The qsort comparator for the normal order. It ignores the counts.
static inline int sample_compare(const void *left, const void *right) {
  const Sample *a = left, *b = right;
  if (a->site != b->site)
    return a->site < b->site ? -1 : 1;
  return COMPARE((uint64_t)a->kind << 32 | a->name, (uint64_t)b->kind << 32 | b->name);
}

// Packed samples. A zeroed Body is empty. All but the last `pending_size` of the `size` bytes are in normal order.
// Small additions to a large body are appended unsorted, as pending samples, which saves repacking it for each. The
// structure has no padding, which makes a node a tenth smaller.
typedef struct __attribute__((packed, aligned(2))) {
  uint8_t *bytes;
  uint32_t size;
  uint16_t pending_size;
} Body;

// The memory of all the bodies of one profile. A zeroed BodyStore is ready for use.
typedef struct {
  Pool pool;
  // The next four are scratch buffers for body.c, which hold nothing between calls.
  Samples unpacked, spare;
  Bytes packed, sum;
  bool saturated; // Adding samples overflowed a count, which was clamped to 2^64-1.
} BodyStore;

// The functions below that return bool fail only when memory runs out.

// Makes the samples normal: sorts them, and adds up those with the same site, kind and name.
bool samples_normalise(Samples *samples, BodyStore *store);
// Searches normal samples. Returns NULL if the sample is not there.
Sample *samples_find(const Samples *samples, Site site, SampleKind kind, NameId name);

// Replaces `out` with the body's samples, in normal order.
bool body_load(const Body *body, Samples *out, BodyStore *store);
// Replaces the body with `samples`, which may be in any order and are left normal.
bool body_replace(Body *body, Samples *samples, BodyStore *store);
// Adds `samples` to the body. They may be in any order and are left normal.
bool body_add(Body *body, Samples *samples, BodyStore *store);
// Adds another body, whose name ids must mean the same as this one's.
bool body_merge(Body *body, const Body *other, BodyStore *store);
// Merges any pending samples into the sorted part, so that a BodyCursor reads the body in normal order.
bool body_normalise(Body *body, BodyStore *store);
// Returns the sum of the line counts.
uint64_t body_sum(const Body *body);
// Returns the lowest site that has a line, with its count. Sites are first ANDed with `mask`, and the counts of those
// that become equal are added up. The site is UINT64_MAX if the body has no lines.
Sample body_lowest_line(const Body *body, Site mask);

// The next four functions each scan the packed body. To change many samples, use body_load and body_replace.

// Returns the count of the line at `site`, or 0 if there is none.
uint64_t body_count(const Body *body, Site site);
// Replaces `out` with the samples of one site and kind, in normal order.
bool body_select(const Body *body, Site site, SampleKind kind, Samples *out, BodyStore *store);
// The sum of a body's line counts before and after a line was changed. Both are 0 if a target or a vtable was changed.
typedef struct {
  uint64_t before, after;
} LineSums;

// Stores a sample, in place of any with the same site, kind and name.
bool body_set(Body *body, Sample sample, LineSums *sums, BodyStore *store);
// Removes the sample with the same site, kind and name as `sample`, if there is one.
bool body_clear(Body *body, Sample sample, LineSums *sums, BodyStore *store);

void body_free(Body *body, BodyStore *store);
void body_store_free(BodyStore *store);

// Reads a packed body without allocating. Unless the body was normalised, samples may come out of order or repeated.
typedef struct {
  const uint8_t *at;
  size_t left;
} BodyCursor;

static inline BodyCursor body_cursor(const Body *body) { return (BodyCursor){body->bytes, body->size}; }

// The low bits of a packed sample's tag.
enum { PACKED_KIND = 3, PACKED_HAS_DISCRIMINATOR = 4 };

// Decodes the next sample, or returns false at the end. A packed sample is up to four ULEB128 numbers: the tag `line <<
// 3 | has_discriminator << 2 | kind`, the discriminator if there is one, the name unless the sample is a line, and the
// count.
__attribute__((always_inline)) static inline bool body_next(BodyCursor *cursor, Sample *sample) {
  if (!cursor->left)
    return false;
  const uint8_t *at = cursor->at;
  uint64_t tag = uleb_get(&at);
  sample->kind = (SampleKind)(tag & PACKED_KIND);
  sample->site = (tag >> 3) << 32 | (tag & PACKED_HAS_DISCRIMINATOR ? uleb_get(&at) : 0);
  sample->name = tag & PACKED_KIND ? (NameId)uleb_get(&at) : NO_NAME;
  sample->count = uleb_get(&at);
  cursor->left -= (size_t)(at - cursor->at);
  cursor->at = at;
  return true;
}

#endif
