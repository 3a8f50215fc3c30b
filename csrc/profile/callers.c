#include "profile/callers.h"

#include "profile/trie.h"

static bool same_caller(CallerFrame a, CallerFrame b) { return a.site == b.site && a.name == b.name; }

// A repeat is `length` frames in a row that each equal the frame `length` later. It covers a multiple of `length`,
// so only those need a look, and all lengths together take n log n steps.
static bool has_repeat(const CallerFrames *callers, size_t length) {
  const CallerFrame *frames = callers->items;
  for (size_t anchor = 0; anchor + length < callers->count; anchor += length) {
    size_t low = anchor, high = anchor;
    while (high - low < length && high + length < callers->count && same_caller(frames[high], frames[high + length]))
      high++;
    while (high > anchor && high - low < length && low && same_caller(frames[low - 1], frames[low - 1 + length]))
      low--;
    if (high - low == length)
      return true;
  }
  return false;
}

static void drop_repeats(CallerFrames *callers, size_t length) {
  CallerFrame *frames = callers->items;
  size_t kept = 0, matched = 0;
  for (size_t i = 0; i < callers->count; i++) {
    matched = kept >= length && same_caller(frames[i], frames[kept - length]) ? matched + 1 : 0;
    frames[kept++] = frames[i];
    if (matched == length) {
      kept -= length;
      matched = 0;
    }
  }
  callers->count = kept;
}

void context_shorten(CallerFrames *callers, ContextLimits rule) {
  for (size_t length = 1; length <= rule.max_cycle_length && 2 * length <= callers->count; length++)
    if (has_repeat(callers, length))
      drop_repeats(callers, length);
  if (callers->count <= rule.max_callers)
    return;
  memmove(callers->items, callers->items + callers->count - rule.max_callers,
          rule.max_callers * sizeof *callers->items);
  callers->count = rule.max_callers;
}

void context_reverse(CallerFrames *callers, size_t first) {
  for (size_t end = callers->count; first + 1 < end; first++, end--) {
    CallerFrame outer = callers->items[end - 1];
    callers->items[end - 1] = callers->items[first];
    callers->items[first] = outer;
  }
}

NodeId context_from_frames(Profile *profile, const CallerFrames *callers, NameId leaf, NodeIds *trail) {
  NodeId id = ROOT;
  for (size_t i = 0; i <= callers->count; i++) {
    NameId name = i < callers->count ? callers->items[i].name : leaf;
    Site site = i ? callers->items[i - 1].site : 0;
    const Node *known = i < trail->count ? node_at(profile, trail->items[i]) : NULL;
    if (known && known->name == name && known->site == site) {
      id = trail->items[i];
      continue;
    }
    trail->count = i;
    id = trie_child(profile, id, site, name);
    if (!id || !vec_push(trail, id))
      return NO_NODE;
  }
  return id;
}
