// What a profile has lost, and what its user should be told. Functions that return bool fail only when memory runs out.
#ifndef PREINLINE_PROFILE_ACCOUNT_H
#define PREINLINE_PROFILE_ACCOUNT_H

#include "base/error.h"
#include "base/number.h"
#include "profile/names.h"

// A record whose checksum differed from that of the record that it was to join.
typedef struct {
  NameId name;
  uint64_t kept_checksum, checksum, samples, head;
  bool added; // It was added all the same.
} ChecksumConflict;

// Records that an edit deleted.
typedef struct {
  uint64_t contexts, samples, heads;
} DropTotals;

// Each has a note with no figures in it.
typedef enum {
  NOTE_SUMMARY_LOST,
  NOTE_SUMMARY_UNTRUSTED,
  NOTE_PIN_OUTDATED,
  NOTE_STEERING_ADDED,
  NOTE_WORKING_SETS_DIFFER,
  NOTE_MIXED_DISCRIMINATORS,
  NOTE_UNIT_UNKNOWN,
  NOTE_UNIT_SUSPECT,
  DEFERRED_NOTE_COUNT
} DeferredNote;

// A zeroed one is ready. Others may read it, add to `notes` and set `saturated`; the rest changes only here.
typedef struct {
  uint64_t dropped_samples, dropped_heads; // Running sums of what was left out.
  uint64_t noted_samples;                  // Those of them that a note has named.
  Notes notes;
  // These come in many small steps, so they wait for account_flush to make one note of each kind.
  VEC(ChecksumConflict) conflicts;
  DropTotals removed;
  uint64_t duplicates_removed;
  bool deferred[DEFERRED_NOTE_COUNT];
  bool saturated; // A sum has stopped at 2^64-1.
  // The samples that the records should hold plus the dropped ones, modulo 2^64. Finding it takes a pass over the
  // profile, so it is followed only from the first audit on.
  uint64_t balance;
  bool has_balance;
} Account;

// A copy has the sums, and nothing left to say.
Account account_copy_sums(const Account *account);
void account_free(Account *account);

// A sum of stored counts, which warns if it stops at 2^64-1.
static inline uint64_t account_sum(Account *account, uint64_t a, uint64_t b) {
  return count_add(a, b, &account->saturated);
}

// Every drop goes through one of these five, which add it to the running sums.

// Makes a note that ends in `reason`.
bool account_note_drop(Account *account, const DropTotals *drop, const char *reason);
// Makes a note in the caller's own words, which name the samples.
__attribute__((format(printf, 3, 4))) bool account_note_dropf(Account *account, const DropTotals *drop,
                                                              const char *format, ...);
void account_count_removal(Account *account, const DropTotals *drop);
// Inlinees that their bases count too.
void account_count_duplicates(Account *account, const DropTotals *drop);
bool account_count_conflict(Account *account, ChecksumConflict conflict);

static inline void account_defer(Account *account, DeferredNote note) { account->deferred[note] = true; }
// Turns what waits into notes.
bool account_flush(Account *account, const Names *names);

// Samples that come or go and are no drop: a copy, another profile's, or a call that a change of layout moves between a
// caller's line and an inlinee.
static inline void account_credit(Account *account, uint64_t samples) { account->balance += samples; }
static inline void account_debit(Account *account, uint64_t samples) { account->balance -= samples; }
// Counts were set outright, so the next audit starts afresh.
static inline void account_restart(Account *account) { account->has_balance = false; }
// Fails if a drop has no note, made or waiting, or if `samples`, the records' sum, is not what the last audit and the
// entries since lead to.
bool account_audit(Account *account, uint64_t samples, Error *error);

#endif
