#include "profile/open_body.h"

#include <stddef.h>

// Counts from 1; 0 is none.
typedef uint32_t Slot;

typedef struct {
  Slot below, above;
} Links;

// A Body points at `bytes`.
typedef struct {
  __uint128_t sum;
  Links *links; // By slot.
  Slot root, capacity;
  uint8_t bytes[];
} Header;

enum { FIELD_BYTES = 5, COUNT_BYTES = 10, FIRST_CAPACITY = 64 };

static Header *header_of(const Body *body) { return (Header *)(body->bytes - offsetof(Header, bytes)); }
static uint8_t *bytes_of(const Body *body, Slot slot) { return body->bytes + (size_t)(slot - 1) * OPEN_SLOT_BYTES; }

static Sample sample_at(const Body *body, Slot slot) {
  BodyCursor cursor = {bytes_of(body, slot), OPEN_SLOT_BYTES};
  Sample sample;
  body_next(&cursor, &sample);
  return sample;
}

static uint8_t *put_padded(uint8_t *at, uint64_t value, int width) {
  for (; width > 1; width--, value >>= 7)
    *at++ = (uint8_t)(value | 0x80);
  *at = (uint8_t)value;
  return at + 1;
}

// A line has no name, so its tag takes that room too.
static void put_sample(uint8_t *at, Sample sample) {
  bool named = sample.kind != SAMPLE_LINE;
  at = put_padded(at, sample_tag(sample, true), named ? FIELD_BYTES : 2 * FIELD_BYTES);
  at = put_padded(at, site_discriminator(sample.site), FIELD_BYTES);
  put_padded(named ? put_padded(at, sample.name, FIELD_BYTES) : at, sample.count, COUNT_BYTES);
}

// Hashed twice, since keys that count up must not give priorities with a pattern.
static uint64_t priority(Sample sample) {
  return hash_pair(hash_pair(sample.site, (uint64_t)sample.kind << 32 | sample.name), sample.site);
}

static uint64_t line_count(Sample sample) { return sample.kind == SAMPLE_LINE ? sample.count : 0; }

bool open_body_make(Body *out) {
  Header *header = calloc(1, sizeof *header);
  if (header)
    *out = (Body){header->bytes, 0, BODY_OPEN};
  return header;
}

void open_body_free(Body *body) {
  free(header_of(body)->links);
  free(header_of(body));
}

static bool make_room(Body *body) {
  Header *header = header_of(body);
  if (body->size / OPEN_SLOT_BYTES < header->capacity)
    return true;
  size_t capacity = count_max(2 * (size_t)header->capacity, FIRST_CAPACITY);
  Links *links = capacity * OPEN_SLOT_BYTES < BODY_OPEN ? realloc(header->links, (capacity + 1) * sizeof *links) : NULL;
  if (!links)
    return false;
  header->links = links;
  header = realloc(header, sizeof *header + capacity * OPEN_SLOT_BYTES);
  if (!header)
    return false;
  header->capacity = (Slot)capacity;
  body->bytes = header->bytes;
  return true;
}

bool open_body_seek(const Body *body, Sample least, Sample *out) {
  const Header *header = header_of(body);
  bool found = false;
  for (Slot slot = header->root; slot;) {
    Sample sample = sample_at(body, slot);
    int order = sample_compare(&sample, &least);
    if (order >= 0) {
      *out = sample;
      found = true;
    }
    slot = order == 0 ? 0 : order > 0 ? header->links[slot].below : header->links[slot].above;
  }
  return found;
}

uint64_t open_body_sum(const Body *body) {
  __uint128_t sum = header_of(body)->sum;
  return sum > UINT64_MAX ? UINT64_MAX : (uint64_t)sum;
}

// The link that leads to the sample, or else to the subtree above which it belongs.
static Slot *find_link(const Body *body, Sample wanted, bool *found) {
  Header *header = header_of(body);
  uint64_t least = priority(wanted);
  Slot *link = &header->root; // NOLINT(clang-analyzer-security.ArrayBound): the header does lie before the bytes.
  for (*found = false; *link;) {
    Sample sample = sample_at(body, *link);
    int order = sample_compare(&sample, &wanted);
    *found = order == 0;
    if (*found || priority(sample) < least)
      break;
    link = order > 0 ? &header->links[*link].below : &header->links[*link].above;
  }
  return link;
}

// Shares a subtree out to the two sides of a new slot.
static void split(const Body *body, Slot rest, Slot slot, Sample pivot) {
  Links *links = header_of(body)->links;
  Slot *below = &links[slot].below, *above = &links[slot].above;
  while (rest) {
    Sample sample = sample_at(body, rest);
    if (sample_compare(&sample, &pivot) < 0) {
      *below = rest;
      below = &links[rest].above;
      rest = *below;
    } else {
      *above = rest;
      above = &links[rest].below;
      rest = *above;
    }
  }
  *below = *above = 0;
}

// Puts the two sides of the slot at `link` in its place.
static void join(const Body *body, Slot *link) {
  Links *links = header_of(body)->links;
  Slot below = links[*link].below, above = links[*link].above;
  while (below && above) {
    if (priority(sample_at(body, below)) >= priority(sample_at(body, above))) {
      *link = below;
      link = &links[below].above;
      below = *link;
    } else {
      *link = above;
      link = &links[above].below;
      above = *link;
    }
  }
  *link = below ? below : above;
}

bool open_body_set(Body *body, Sample sample) {
  if (!make_room(body))
    return false;
  bool found;
  Slot *link = find_link(body, sample, &found);
  if (found) {
    header_of(body)->sum -= line_count(sample_at(body, *link));
  } else {
    body->size += OPEN_SLOT_BYTES;
    Slot slot = body->size / OPEN_SLOT_BYTES;
    split(body, *link, slot, sample);
    *link = slot;
  }
  put_sample(bytes_of(body, *link), sample);
  header_of(body)->sum += line_count(sample);
  return true;
}

bool open_body_clear(Body *body, Sample sample) {
  Header *header = header_of(body);
  bool found;
  Slot *link = find_link(body, sample, &found);
  if (!found)
    return false;
  Slot hole = *link, last = body->size / OPEN_SLOT_BYTES;
  header->sum -= line_count(sample_at(body, hole));
  join(body, link);
  if (hole != last) {
    *find_link(body, sample_at(body, last), &found) = hole;
    header->links[hole] = header->links[last];
    memcpy(bytes_of(body, hole), bytes_of(body, last), OPEN_SLOT_BYTES);
  }
  body->size -= OPEN_SLOT_BYTES;
  return true;
}
