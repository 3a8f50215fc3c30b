#include "unwind/pending_stacks.h"

#include "base/hash.h"

bool sketch_reset(Sketch *sketch, size_t room) {
  sketch->count = 0;
  if (!vec_reserve(sketch, room + LOST_STACK + 1))
    return false;
  for (StackId id = NO_STACK; id <= LOST_STACK; id++)
    sketch->items[sketch->count++] = (SketchFrame){hash_pair(id, 0), id, NO_CALL, id};
  return true;
}

// On the way out, `outer` is turned round to lead back in.
StackId sketch_intern(Sketch *sketch, Sketched stack, Stacks *stacks) {
  SketchFrame *frames = sketch->items;
  Sketched inner = NO_STACK;
  while (!frames[stack].interned) {
    Sketched outer = frames[stack].outer;
    frames[stack].outer = inner;
    inner = stack;
    stack = outer;
  }
  while (inner) {
    Sketched next = frames[inner].outer;
    frames[inner].outer = stack;
    frames[inner].interned = stacks_push(stacks, frames[stack].interned, frames[inner].call);
    stack = inner;
    inner = next;
  }
  return frames[stack].interned;
}
