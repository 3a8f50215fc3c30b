#include "profile/body.h"

#include "profile/open_body.h"

enum {
  FEWEST_PACKED_BYTES = 2,
  MOST_PACKED_BYTES = 25,
  // Additions wait until they come to this fraction of the settled bytes, so each byte is repacked O(1) times.
  WAITING_SHARE = 4,
  // Opening costs about as much as this many visits, and takes ten times the memory, so small bodies stay shut.
  VISITS_TO_OPEN = 32,
  LEAST_BYTES_TO_OPEN = 1024,
};

static bool is_open(const Body *body) { return body->normal_size == BODY_OPEN; }

static char *put_digits(char *at, uint32_t number) {
  char *end = at + 1;
  for (uint32_t rest = number; rest >= 10; rest /= 10)
    end++;
  for (char *digit = end; digit > at; number /= 10)
    *--digit = (char)('0' + number % 10);
  return end;
}

size_t site_format(Site site, char text[SITE_TEXT_BYTES]) {
  char *end = put_digits(text, site_line(site));
  if (site_discriminator(site)) {
    *end = '.';
    end = put_digits(end + 1, site_discriminator(site));
  }
  *end = '\0';
  return (size_t)(end - text);
}

static const Sample *end_of_run(const Sample *at, const Sample *end) {
  if (at == end)
    return end;
  while (++at < end && sample_compare(at - 1, at) < 0) {
  }
  return at;
}

// Merges the runs [left, right) and [right, end), and returns the end of what it wrote.
static Sample *merge_runs(const Sample *left, const Sample *right, const Sample *end, Sample *out, bool *saturated) {
  const Sample *middle = right;
  while (left < middle && right < end) {
    int order = sample_compare(left, right);
    *out = order <= 0 ? *left++ : *right++;
    if (order == 0)
      out->count = count_add(out->count, right++->count, saturated);
    out++;
  }
  while (left < middle)
    *out++ = *left++;
  while (right < end)
    *out++ = *right++;
  return out;
}

// A natural merge sort: the input is nearly always one or two sorted runs.
bool samples_normalise(Samples *samples, BodyStore *store) {
  while (samples->count > 1) {
    const Sample *at = samples->items, *end = at + samples->count;
    const Sample *middle = end_of_run(at, end);
    if (middle == end)
      break;
    if (!vec_reserve(&store->scratch.spare, samples->count))
      return false;
    Sample *out = store->scratch.spare.items;
    size_t merges = 0;
    for (; at < end; merges++) {
      const Sample *stop = end_of_run(middle, end);
      out = merge_runs(at, middle, stop, out, &store->saturated);
      at = stop;
      middle = end_of_run(at, end);
    }
    Samples merged = {store->scratch.spare.items, (size_t)(out - store->scratch.spare.items),
                      store->scratch.spare.capacity};
    store->scratch.spare = (Samples){samples->items, 0, samples->capacity};
    *samples = merged;
    if (merges == 1)
      break;
  }
  return true;
}

Sample *samples_find(const Samples *samples, Site site, SampleKind kind, NameId name) {
  Sample wanted = {.site = site, .kind = kind, .name = name};
  return vec_search(samples, &wanted, sample_compare);
}

// Appends to `out`.
static bool unpack(const Body *body, Samples *out) {
  if (!body->size)
    return true;
  if (!vec_reserve(out, body->size / (is_open(body) ? OPEN_SLOT_BYTES : FEWEST_PACKED_BYTES)))
    return false;
  Sample *next = out->items + out->count;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, next);)
    next++;
  out->count = (size_t)(next - out->items);
  return true;
}

__attribute__((always_inline)) static inline uint8_t *pack_sample(uint8_t *at, Sample sample) {
  uint32_t discriminator = site_discriminator(sample.site);
  at = uleb_put(at, sample_tag(sample, discriminator));
  if (discriminator)
    at = uleb_put(at, discriminator);
  if (sample.kind != SAMPLE_LINE)
    at = uleb_put(at, sample.name);
  return uleb_put(at, sample.count);
}

// Views the bytes up to `end` as a body, which lasts until they are used again.
static bool view_packed(const Bytes *bytes, const uint8_t *end, Body *out) {
  size_t size = (size_t)(end - bytes->items);
  *out = (Body){bytes->items, (uint32_t)size, (uint32_t)size};
  return size <= UINT32_MAX / 2;
}

static bool pack(const Samples *samples, BodyStore *store, Body *out) {
  if (!vec_reserve(&store->scratch.packed, samples->count * MOST_PACKED_BYTES + 1))
    return false;
  uint8_t *at = store->scratch.packed.items;
  for (size_t i = 0, count = samples->count; i < count; i++)
    at = pack_sample(at, samples->items[i]);
  return view_packed(&store->scratch.packed, at, out);
}

// Adds two settled bodies without unpacking them, which is most of the work of folding and merging.
static bool pack_sum(const Body *first, const Body *second, BodyStore *store, Body *out) {
  Bytes *bytes = &store->scratch.sum;
  if (!vec_reserve(bytes, (size_t)first->size + second->size))
    return false;
  uint8_t *at = bytes->items;
  BodyCursor left = body_cursor(first), right = body_cursor(second);
  Sample a = {0}, b = {0};
  bool has_a = body_next(&left, &a), has_b = body_next(&right, &b);
  while (has_a || has_b) {
    int order = !has_b ? -1 : !has_a ? 1 : sample_compare(&a, &b);
    if (order == 0)
      a.count = count_add(a.count, b.count, &store->saturated);
    at = pack_sample(at, order <= 0 ? a : b);
    has_a = order <= 0 ? body_next(&left, &a) : has_a;
    has_b = order >= 0 ? body_next(&right, &b) : has_b;
  }
  return view_packed(bytes, at, out);
}

static size_t room_to_wait(const Body *body) { return body->normal_size + body->normal_size / WAITING_SHARE; }

static size_t allocated(const Body *body) { return body->size == body->normal_size ? body->size : room_to_wait(body); }

static bool assign(Body *body, const Body *other, BodyStore *store) {
  if (!other->size) {
    body_free(body, store);
    return true;
  }
  uint8_t *bytes = is_open(body) ? pool_resize(&store->pool, NULL, 0, allocated(other))
                                 : pool_resize(&store->pool, body->bytes, allocated(body), allocated(other));
  if (!bytes)
    return false;
  if (is_open(body))
    open_body_free(body);
  memcpy(bytes, other->bytes, other->size);
  *body = (Body){bytes, other->size, other->normal_size};
  return true;
}

bool body_load(const Body *body, Samples *out, BodyStore *store) {
  out->count = 0;
  return unpack(body, out) && (body->size == body->normal_size || samples_normalise(out, store));
}

bool body_replace(Body *body, Samples *samples, BodyStore *store) {
  Body packed;
  return samples_normalise(samples, store) && pack(samples, store, &packed) && assign(body, &packed, store);
}

bool body_add(Body *body, Samples *samples, BodyStore *store) {
  Body packed;
  return samples_normalise(samples, store) && pack(samples, store, &packed) && body_merge(body, &packed, store);
}

static bool find_open(const Body *body, Sample wanted, Sample *out) {
  return open_body_seek(body, wanted, out) && sample_compare(out, &wanted) == 0;
}

static bool add_to_open(Body *body, const Body *other, BodyStore *store) {
  Sample sample, old;
  for (BodyCursor cursor = body_cursor(other); body_next(&cursor, &sample);) {
    if (find_open(body, sample, &old))
      sample.count = count_add(sample.count, old.count, &store->saturated);
    if (!open_body_set(body, sample))
      return false;
  }
  return true;
}

static bool repack_both(Body *body, const Body *other, BodyStore *store) {
  store->scratch.samples.count = 0;
  return unpack(body, &store->scratch.samples) && unpack(other, &store->scratch.samples) &&
         body_replace(body, &store->scratch.samples, store);
}

bool body_merge(Body *body, const Body *other, BodyStore *store) {
  if (!other->size)
    return true;
  if (is_open(body))
    return add_to_open(body, other, store);
  if (is_open(other) && !body->size)
    return repack_both(body, other, store);
  if (!body->size)
    return assign(body, other, store);
  size_t room = room_to_wait(body);
  if ((size_t)body->size + other->size > room) {
    Body sum;
    if (body->size == body->normal_size && other->size == other->normal_size)
      return pack_sum(body, other, store, &sum) && assign(body, &sum, store);
    return repack_both(body, other, store);
  }
  if (body->size == body->normal_size) {
    uint8_t *bytes = pool_resize(&store->pool, body->bytes, body->size, room);
    if (!bytes)
      return false;
    body->bytes = bytes;
  }
  memcpy(body->bytes + body->size, other->bytes, other->size);
  body->size += other->size;
  return true;
}

bool body_normalise(Body *body, BodyStore *store) {
  return body->size == body->normal_size ||
         (body_load(body, &store->scratch.samples, store) && body_replace(body, &store->scratch.samples, store));
}

uint64_t body_sum(const Body *body) {
  if (is_open(body))
    return open_body_sum(body);
  uint64_t sum = 0;
  Sample sample;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample);)
    if (sample.kind == SAMPLE_LINE)
      sum = count_sum(sum, sample.count);
  return sum;
}

// Returns whether a line that comes later in order could still change `lowest`.
static inline bool lower_to(Sample *lowest, Sample line, Site mask) {
  line.site &= mask;
  if (line.site < lowest->site)
    *lowest = line;
  else if (line.site == lowest->site)
    lowest->count = count_sum(lowest->count, line.count);
  return mask != UINT64_MAX && site_line(line.site) == site_line(lowest->site);
}

Sample body_lowest_line(const Body *body, Site mask) {
  Sample lowest = {.site = UINT64_MAX}, sample;
  if (is_open(body)) {
    for (Site site = 0; open_body_seek(body, (Sample){.site = site}, &sample); site = sample.site + 1)
      if (sample.kind == SAMPLE_LINE && !lower_to(&lowest, sample, mask))
        break;
    return lowest;
  }
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample);)
    if (sample.kind == SAMPLE_LINE && !lower_to(&lowest, sample, mask) && body->size == body->normal_size)
      break;
  return lowest;
}

// One count serves all bodies: those that a loop goes round leave it one by one as they are opened.
bool body_visit(Body *body, BodyStore *store) {
  if (body->size < LEAST_BYTES_TO_OPEN)
    return !is_open(body) || body_normalise(body, store);
  if (is_open(body) || ++store->long_visits % VISITS_TO_OPEN)
    return true;
  Body open = {0};
  bool ok = open_body_make(&open) && add_to_open(&open, body, store);
  body_free(ok ? body : &open, store);
  if (ok)
    *body = open;
  return ok;
}

uint64_t body_count(const Body *body, Site site) {
  Sample sample;
  if (is_open(body))
    return find_open(body, (Sample){.site = site}, &sample) ? sample.count : 0;
  uint64_t count = 0;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample);)
    if (sample.site == site && sample.kind == SAMPLE_LINE)
      count = count_sum(count, sample.count);
  return count;
}

bool body_select(const Body *body, Site site, SampleKind kind, Samples *out, BodyStore *store) {
  Sample sample = {.site = site, .kind = kind};
  out->count = 0;
  if (is_open(body)) {
    for (; open_body_seek(body, sample, &sample) && sample.site == site && sample.kind == kind; sample.name++)
      if (!vec_push(out, sample))
        return false;
    return true;
  }
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample);)
    if (sample.site == site && sample.kind == kind && !vec_push(out, sample))
      return false;
  return samples_normalise(out, store);
}

bool body_set(Body *body, Sample sample, BodyStore *store) {
  if (is_open(body))
    return open_body_set(body, sample);
  Samples *samples = &store->scratch.samples;
  if (!body_load(body, samples, store))
    return false;
  Sample *old = samples_find(samples, sample.site, sample.kind, sample.name);
  if (old)
    *old = sample;
  return (old || vec_push(samples, sample)) && body_replace(body, samples, store);
}

bool body_clear(Body *body, Sample sample, bool *found, BodyStore *store) {
  if (is_open(body)) {
    *found = open_body_clear(body, sample);
    return true;
  }
  Samples *samples = &store->scratch.samples;
  if (!body_load(body, samples, store))
    return false;
  Sample *old = samples_find(samples, sample.site, sample.kind, sample.name);
  *found = old;
  if (!old)
    return true;
  memmove(old, old + 1, (size_t)(samples->items + --samples->count - old) * sizeof *old);
  return body_replace(body, samples, store);
}

void body_free(Body *body, BodyStore *store) {
  if (is_open(body))
    open_body_free(body);
  else
    pool_release(&store->pool, body->bytes, allocated(body));
  *body = (Body){0};
}

void body_store_free(BodyStore *store) {
  pool_free(&store->pool);
  vec_free(&store->scratch.samples);
  vec_free(&store->scratch.spare);
  vec_free(&store->scratch.packed);
  vec_free(&store->scratch.sum);
}
