#include "profile/builder.h"

bool builder_flush(ProfileBuilder *builder) {
  if (!builder->waiting.count)
    return true;
  Profile *profile = builder->profile;
  bool ok = body_add(&node_at(profile, builder->node)->body, &builder->waiting, &profile->bodies);
  builder->waiting.count = 0;
  return ok || fail_memory(builder->error);
}
