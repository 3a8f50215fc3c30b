// What a profile has lost, and what its user should be told. Functions that return bool fail only when memory runs out.
#ifndef PREINLINE_PROFILE_ACCOUNT_H
#define PREINLINE_PROFILE_ACCOUNT_H

#include "base/error.h"
#include "profile/names.h"

// A record whose checksum differed from that of the record that it was to join.
typedef struct {
  NameId name;
  uint64_t kept_checksum, checksum, samples, head;
  bool added; // It was added all the same.
} Conflict;

// Records that an edit deleted.
typedef struct {
  uint64_t contexts, samples, heads;
} Drop;

// A zeroed one is ready.
typedef struct {
  uint64_t dropped_samples, dropped_heads; // Running sums of what was left out; each drop also has a note.
  Notes notes;
  // These come in many small steps, so they wait for account_settle to make one note of each kind.
  VEC(Conflict) conflicts;
  Drop removed;
  uint64_t duplicates_removed;
  bool saturated; // A sum has stopped at 2^64-1.
} Account;

// Both add to the running sums. The first makes a note that ends in `reason`; the second leaves many drops to one note.
bool account_note_drop(Account *account, const Drop *drop, const char *reason);
void account_count_removal(Account *account, const Drop *drop);
// Turns what waits into notes.
bool account_settle(Account *account, const Names *names);
void account_free(Account *account);

#endif
