#include "verify/profiled_calls.h"

static int compare_calls(const void *left, const void *right) {
  const ProfiledCall *a = left, *b = right;
  if (a->caller_guid != b->caller_guid)
    return COMPARE(a->caller_guid, b->caller_guid);
  return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->callee, b->callee);
}

static bool add_calls_of(ProfiledCalls *calls, const Paths *paths, NodeId id) {
  const Profile *profile = paths->profile;
  const Node *node = node_at(profile, id);
  ProfiledCall call = {.caller_guid = node_name(profile, id)->guid, .caller = node->name};
  Sample sample;
  for (BodyCursor cursor = body_cursor(&node->body); body_next(&cursor, &sample);) {
    call.site = paths_site(paths, sample.site);
    call.callee = sample.name;
    if (sample.kind == SAMPLE_TARGET && !vec_push(&calls->list, call))
      return false;
  }
  for (NodeId child = node->first_child; child; child = node_at(profile, child)->next_sibling) {
    call.site = paths_site(paths, node_at(profile, child)->site);
    call.callee = node_at(profile, child)->name;
    call.is_marked = node_at(profile, child)->attributes & ATTRIBUTE_SHOULD_INLINE;
    if (!vec_push(&calls->list, call))
      return false;
  }
  return true;
}

static void unite_calls(ProfiledCalls *calls) {
  vec_sort(&calls->list, compare_calls);
  ProfiledCall *list = calls->list.items;
  size_t kept = 0;
  for (size_t i = 0; i < calls->list.count; i++) {
    if (kept && compare_calls(&list[kept - 1], &list[i]) == 0) {
      list[kept - 1].is_marked |= list[i].is_marked;
      continue;
    }
    CallSpan *span = &calls->spans[list[i].caller];
    *span = (CallSpan){span->end ? span->first : kept, kept + 1};
    list[kept++] = list[i];
  }
  calls->list.count = kept;
}

bool profiled_calls_list(ProfiledCalls *calls, const Paths *paths) {
  const Profile *profile = paths->profile;
  *calls = (ProfiledCalls){.spans = new_array(CallSpan, names_limit(&profile->names))};
  bool ok = calls->spans != NULL;
  for (NodeId id = ROOT + 1; ok && id < profile->nodes.count; id++)
    ok = !node_is_alive(node_at(profile, id)) || add_calls_of(calls, paths, id);
  if (ok)
    unite_calls(calls);
  return ok;
}

void profiled_calls_free(ProfiledCalls *calls) {
  vec_free(&calls->list);
  free(calls->spans);
}
