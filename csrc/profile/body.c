// Packs, unpacks and adds up the samples of profile records (line counts, call targets and vtable counts). body.h gives
// the encoding.
//
// Adding bodies is the inner loop of merging profiles and of pre-inlining, so it has three paths. A small addition to a
// large body is appended unsorted, and sorted in later. Two sorted bodies are merged in their packed form. Anything
// else is unpacked and sorted. The packed bytes come from a pool, since there are millions of small blocks.
//
// Samples are "normal" when they are sorted by site, kind and name, with no repeats. A body is normal samples,
// followed by the "pending" ones that were appended unsorted.
#include "profile/body.h"

enum {
  // The bounds on the size of one packed sample. The largest has 5 bytes each of tag, discriminator and name, and 10 of
  // count.
  MIN_PACKED_BYTES = 2,
  MAX_PACKED_BYTES = 25,
  // Pending samples may add a quarter to a body's normal bytes before it is repacked, up to what `pending_size`
  // can count. So on average each byte of any real body is repacked O(1) times.
  PENDING_DIVISOR = 4,
};

// Returns the end of the strictly ascending run that starts at `at`.
static const Sample *end_of_run(const Sample *at, const Sample *end) {
  if (at == end)
    return end;
  while (++at < end && sample_compare(at - 1, at) < 0) {
  }
  return at;
}

// Merges the runs [left, right) and [right, end) into `out`, adding up equal samples. Returns the end of the output.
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

// This is a natural merge sort, since the input is nearly always one or two sorted runs.
bool samples_normalise(Samples *samples, BodyStore *store) {
  while (samples->count > 1) {
    const Sample *at = samples->items, *end = at + samples->count;
    const Sample *middle = end_of_run(at, end);
    if (middle == end)
      break;
    if (!vec_reserve(&store->spare, samples->count))
      return false;
    Sample *out = store->spare.items;
    size_t merges = 0;
    for (; at < end; merges++) {
      const Sample *stop = end_of_run(middle, end);
      out = merge_runs(at, middle, stop, out, &store->saturated);
      at = stop;
      middle = end_of_run(at, end);
    }
    Samples merged = {store->spare.items, (size_t)(out - store->spare.items), store->spare.capacity};
    store->spare = (Samples){samples->items, 0, samples->capacity};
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

// Appends the body's samples to `out`, in their stored order.
static bool unpack(const Body *body, Samples *out) {
  if (!body->size)
    return true;
  if (!vec_reserve(out, body->size / MIN_PACKED_BYTES))
    return false;
  Sample *next = out->items + out->count;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, next);)
    next++;
  out->count = (size_t)(next - out->items);
  return true;
}

__attribute__((always_inline)) static inline uint8_t *pack_sample(uint8_t *at, Sample sample) {
  uint32_t discriminator = site_discriminator(sample.site);
  at = uleb_put(at,
                (uint64_t)site_line(sample.site) << 3 | (discriminator ? PACKED_HAS_DISCRIMINATOR : 0) | sample.kind);
  if (discriminator)
    at = uleb_put(at, discriminator);
  if (sample.kind != SAMPLE_LINE)
    at = uleb_put(at, sample.name);
  return uleb_put(at, sample.count);
}

// Makes `out` a normal body that points into the scratch buffer `bytes`, up to `end`. Fails at 2 GiB, so that the size
// still fits in 32 bits once pending samples are added.
static bool view_packed(const Bytes *bytes, const uint8_t *end, Body *out) {
  size_t size = (size_t)(end - bytes->items);
  *out = (Body){bytes->items, (uint32_t)size, 0};
  return size <= UINT32_MAX / 2;
}

static bool pack(const Samples *samples, BodyStore *store, Body *out) {
  // The extra byte keeps the buffer from being NULL when there are no samples.
  if (!vec_reserve(&store->packed, samples->count * MAX_PACKED_BYTES + 1))
    return false;
  uint8_t *at = store->packed.items;
  for (size_t i = 0, count = samples->count; i < count; i++)
    at = pack_sample(at, samples->items[i]);
  return view_packed(&store->packed, at, out);
}

// Adds the samples of two bodies for as long as they are the same lines, with no discriminator. The contexts of one
// function mostly agree so, and their tags need not be taken apart. Returns the end of the output.
static inline uint8_t *sum_same_lines(BodyCursor *left, BodyCursor *right, uint8_t *out, bool *saturated) {
  const uint8_t *a = left->at, *b = right->at, *a_end = a + left->left, *b_end = b + right->left;
  while (a < a_end && b < b_end && *a == *b && !(*a & (PACKED_KIND | PACKED_HAS_DISCRIMINATOR))) {
    // A tag of one or two bytes covers the lines below 2048.
    size_t second = *a >> 7;
    if (a[second] != b[second] || a[second] >= 0x80)
      break;
    memcpy(out, a, 2);
    a += 1 + second;
    b += 1 + second;
    out = uleb_put(out + 1 + second, count_add(uleb_get(&a), uleb_get(&b), saturated));
  }
  *left = (BodyCursor){a, (size_t)(a_end - a)};
  *right = (BodyCursor){b, (size_t)(b_end - b)};
  return out;
}

// Adds two normal bodies without unpacking them. Most of the time of pre-inlining and merging is spent here.
static bool pack_sum(const Body *first, const Body *second, BodyStore *store, Body *out) {
  Bytes *bytes = &store->sum;
  if (!vec_reserve(bytes, (size_t)first->size + second->size))
    return false;
  uint8_t *at = bytes->items;
  BodyCursor left = body_cursor(first), right = body_cursor(second);
  bool saturated = false;
  while (left.left && right.left) {
    at = sum_same_lines(&left, &right, at, &saturated);
    // Each round looks at the next sample of both bodies, and moves on in those whose sample it takes.
    BodyCursor after_left = left, after_right = right;
    Sample a, b;
    if (!body_next(&after_left, &a) || !body_next(&after_right, &b))
      break;
    int order = sample_compare(&a, &b);
    if (order == 0)
      a.count = count_add(a.count, b.count, &saturated);
    at = pack_sample(at, order <= 0 ? a : b);
    left = order <= 0 ? after_left : left;
    right = order >= 0 ? after_right : right;
  }
  BodyCursor rest = left.left ? left : right;
  at = put_bytes(at, rest.at, rest.left);
  store->saturated |= saturated;
  return view_packed(bytes, at, out);
}

// Returns the size to which pending samples may grow the body.
static size_t size_with_pending(const Body *body) {
  size_t normal_size = body->size - body->pending_size;
  return normal_size + count_min(normal_size / PENDING_DIVISOR, UINT16_MAX);
}

// Returns the size of the body's block in the pool. A body with pending samples has room for all that it may get.
static size_t allocated(const Body *body) { return body->pending_size ? size_with_pending(body) : body->size; }

// Makes `body` a copy of `other`.
static bool assign(Body *body, const Body *other, BodyStore *store) {
  if (!other->size) {
    body_free(body, store);
    return true;
  }
  uint8_t *bytes = pool_resize(&store->pool, body->bytes, allocated(body), allocated(other));
  if (!bytes)
    return false;
  memcpy(bytes, other->bytes, other->size);
  *body = (Body){bytes, other->size, other->pending_size};
  return true;
}

bool body_load(const Body *body, Samples *out, BodyStore *store) {
  out->count = 0;
  return unpack(body, out) && (!body->pending_size || samples_normalise(out, store));
}

bool body_replace(Body *body, Samples *samples, BodyStore *store) {
  Body packed;
  return samples_normalise(samples, store) && pack(samples, store, &packed) && assign(body, &packed, store);
}

bool body_add(Body *body, Samples *samples, BodyStore *store) {
  Body packed;
  return samples_normalise(samples, store) && pack(samples, store, &packed) && body_merge(body, &packed, store);
}

bool body_merge(Body *body, const Body *other, BodyStore *store) {
  if (!other->size)
    return true;
  if (!body->size)
    return assign(body, other, store);
  size_t room = size_with_pending(body);
  // If `other` is too large to append as pending samples, the sum is sorted and repacked at once.
  if ((size_t)body->size + other->size > room) {
    Body sum;
    if (!body->pending_size && !other->pending_size)
      return pack_sum(body, other, store, &sum) && assign(body, &sum, store);
    store->unpacked.count = 0;
    return unpack(body, &store->unpacked) && unpack(other, &store->unpacked) &&
           body_replace(body, &store->unpacked, store);
  }
  // The first pending samples grow the block to its full room, so that later ones need no resizing.
  if (!body->pending_size) {
    uint8_t *bytes = pool_resize(&store->pool, body->bytes, body->size, room);
    if (!bytes)
      return false;
    body->bytes = bytes;
  }
  memcpy(body->bytes + body->size, other->bytes, other->size);
  body->size += other->size;
  body->pending_size += other->size;
  return true;
}

bool body_normalise(Body *body, BodyStore *store) {
  return !body->pending_size ||
         (body_load(body, &store->unpacked, store) && body_replace(body, &store->unpacked, store));
}

static uint64_t sum_lines(BodyCursor cursor) {
  uint64_t sum = 0;
  for (Sample sample; body_next(&cursor, &sample);)
    if (sample.kind == SAMPLE_LINE)
      sum = count_sum(sum, sample.count);
  return sum;
}

uint64_t body_sum(const Body *body) { return sum_lines(body_cursor(body)); }

// Updates `lowest` with one line, for body_lowest_line. Returns whether a sorted scan must go on. It must while it is
// at the lowest line offset and `mask` clears some bits, since a later discriminator may then become equal to the
// lowest, or lower.
static inline bool update_lowest(Sample *lowest, Sample line, Site mask) {
  line.site &= mask;
  if (line.site < lowest->site)
    *lowest = line;
  else if (line.site == lowest->site)
    lowest->count = count_sum(lowest->count, line.count);
  return mask != UINT64_MAX && site_line(line.site) == site_line(lowest->site);
}

Sample body_lowest_line(const Body *body, Site mask) {
  Sample lowest = {.site = UINT64_MAX}, sample;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample);)
    if (sample.kind == SAMPLE_LINE && !update_lowest(&lowest, sample, mask) && !body->pending_size)
      break;
  return lowest;
}

// Returns whether a scan that has reached `sample` can find nothing more at `site`.
static bool is_past(const Body *body, Sample sample, Site site) { return sample.site > site && !body->pending_size; }

uint64_t body_count(const Body *body, Site site) {
  uint64_t count = 0;
  Sample sample;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample) && !is_past(body, sample, site);)
    if (sample.site == site && sample.kind == SAMPLE_LINE)
      count = count_sum(count, sample.count);
  return count;
}

bool body_select(const Body *body, Site site, SampleKind kind, Samples *out, BodyStore *store) {
  out->count = 0;
  Sample sample;
  for (BodyCursor cursor = body_cursor(body); body_next(&cursor, &sample) && !is_past(body, sample, site);)
    if (sample.site == site && sample.kind == kind && !vec_push(out, sample))
      return false;
  return samples_normalise(out, store);
}

// Repacks the body without the sample that has the key of `sample`, and if `inserts` is set, with `sample` in that
// position. The line counts are summed in the same scan, since the scan is nearly all of the cost.
static bool splice(Body *body, Sample sample, bool inserts, LineSums *sums, BodyStore *store) {
  if (!body_normalise(body, store) || !vec_reserve(&store->packed, (size_t)body->size + MAX_PACKED_BYTES))
    return false;
  // `place` stops before the first sample that does not sort below `sample`. `others` sums all lines but the changed
  // one.
  BodyCursor cursor = body_cursor(body), place = cursor;
  uint64_t others = 0;
  Sample old = {0};
  for (; body_next(&cursor, &old) && sample_compare(&old, &sample) < 0; place = cursor)
    others = count_sum(others, old.kind == SAMPLE_LINE ? old.count : 0);
  bool found = place.left && sample_compare(&old, &sample) == 0;
  BodyCursor rest = found ? cursor : place;
  *sums = (LineSums){0};
  if (sample.kind == SAMPLE_LINE) {
    others = count_sum(others, sum_lines(rest));
    *sums = (LineSums){count_sum(others, found ? old.count : 0), count_sum(others, inserts ? sample.count : 0)};
  }
  uint8_t *at = store->packed.items;
  if (place.left < body->size)
    at = put_bytes(at, body->bytes, body->size - place.left);
  if (inserts)
    at = pack_sample(at, sample);
  if (rest.left)
    at = put_bytes(at, rest.at, rest.left);
  Body spliced;
  return view_packed(&store->packed, at, &spliced) && assign(body, &spliced, store);
}

bool body_set(Body *body, Sample sample, LineSums *sums, BodyStore *store) {
  return splice(body, sample, true, sums, store);
}

bool body_clear(Body *body, Sample sample, LineSums *sums, BodyStore *store) {
  return splice(body, sample, false, sums, store);
}

void body_free(Body *body, BodyStore *store) {
  pool_release(&store->pool, body->bytes, allocated(body));
  *body = (Body){0};
}

void body_store_free(BodyStore *store) {
  pool_free(&store->pool);
  vec_free(&store->unpacked);
  vec_free(&store->spare);
  vec_free(&store->packed);
  vec_free(&store->sum);
}
