// The out-of-line part of ProfileBuilder, with which readers and the generator fill a profile. Buffering a sample is
// inline in builder.h. This file has the rarer step, which packs the buffered samples into their node's body.
#include "profile/builder.h"

bool builder_flush(ProfileBuilder *builder) {
  if (!builder->waiting.count)
    return true;
  Profile *profile = builder->profile;
  bool ok = body_add(&node_at(profile, builder->node)->body, &builder->waiting, &profile->bodies);
  builder->waiting.count = 0;
  return ok || fail_memory(builder->error);
}
