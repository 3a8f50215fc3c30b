// The stacks of the latest few samples. Interning each frame as it comes would wait on memory several times a sample.
// Here a stack is only hashed, and is interned when it makes a tally that is new.
#ifndef PREINLINE_UNWIND_PENDING_STACKS_H
#define PREINLINE_UNWIND_PENDING_STACKS_H

#include "counters/stacks.h"

// A place in the sketch. The empty stacks have their usual numbers.
typedef uint32_t Sketched;

typedef struct {
  uint64_t hash; // Of the whole stack.
  Sketched outer;
  FileOffset call;
  StackId interned;
} SketchFrame;

typedef VEC(SketchFrame) Sketch;

// Leaves only the empty stacks, and room for `room` frames. Fails only when memory runs out.
bool sketch_reset(Sketch *sketch, size_t room);
// NO_STACK when memory runs out.
StackId sketch_intern(Sketch *sketch, Sketched stack, Stacks *stacks);

// The sketch must have room.
static inline Sketched sketch_push(Sketch *sketch, Sketched outer, FileOffset call) {
  if (outer == LOST_STACK)
    return outer;
  uint64_t mixed = (sketch->items[outer].hash ^ call) * 0x9e3779b97f4a7c15U;
  sketch->items[sketch->count] = (SketchFrame){(mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U + 1, outer, call, NO_STACK};
  return (Sketched)sketch->count++;
}

#endif
