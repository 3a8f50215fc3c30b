// Keeps count of the samples that a profile has lost, and collects the notes that tell the user about them. Every
// profile has one Account. Whatever deletes samples, such as trimming, filtering or a merge of records whose checksums
// differ, must report them here, so that no sample disappears without a note.
//
// The account also tracks how many samples the profile should hold. This is its balance, which profile_check
// (query/check.h) compares with the samples that the records really hold. A function that returns bool and takes no
// Error fails only when memory runs out.
#ifndef PREINLINE_PROFILE_ACCOUNT_H
#define PREINLINE_PROFILE_ACCOUNT_H

#include "base/error.h"
#include "base/number.h"
#include "profile/names.h"

// A record that was to be added to another record of the same function, but has a different CFG checksum. The two come
// from different versions of the function, so their probe numbers may not mean the same blocks.
typedef struct {
  NameId name;
  // The checksum that stayed, then the other record's checksum and counts.
  uint64_t kept_checksum, checksum, samples, head;
  bool added; // The record was added in spite of the conflict. Otherwise it was dropped.
} ChecksumConflict;

// What an edit deleted: the number of records, the sum of their line counts, and the sum of their head counts.
typedef struct {
  uint64_t contexts, samples, heads;
} DropTotals;

// The notes whose text is fixed. Each is given once, however often its cause occurs. account.c has their texts.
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

// A zeroed Account is ready for use. Other modules may read it, add to `notes` and set `saturated`. They change the
// remaining fields only through the functions below.
typedef struct {
  uint64_t dropped_samples, dropped_heads; // The line counts and head counts of everything dropped so far.
  uint64_t noted_samples;                  // The dropped samples that a note has already reported.
  Notes notes;
  // The next four fields gather events that come in many small steps. account_flush turns each kind into one note.
  VEC(ChecksumConflict) conflicts;
  DropTotals removed;          // Nodes that a script removed.
  uint64_t duplicates_removed; // Samples of deleted inlinees that their functions' own records also count.
  bool deferred[DEFERRED_NOTE_COUNT];
  bool saturated; // A sum of counts overflowed, and was clamped to 2^64-1.
  // The samples that the records should hold plus the dropped samples, modulo 2^64. Computing its initial value takes a
  // pass over the profile, so the balance is valid (`has_balance`) only from the first audit on.
  uint64_t balance;
  bool has_balance;
} Account;

// Returns the account for a clone of the profile: it has the same totals of dropped samples, and no notes.
Account account_copy_sums(const Account *account);
void account_free(Account *account);

// Adds two counts that will be stored. An overflow gives 2^64-1, and later a warning.
static inline uint64_t account_sum(Account *account, uint64_t a, uint64_t b) {
  return count_add(a, b, &account->saturated);
}

// Every drop is reported through one of the next five functions, which add it to the totals of dropped samples.

// Reports a drop with a standard note, "dropped N samples ... in M contexts", which ends in `reason`.
bool account_note_drop(Account *account, const DropTotals *drop, const char *reason);
// Reports a drop with a note of the caller's own, given printf-style. The note must state the number of samples.
__attribute__((format(printf, 3, 4))) bool account_note_dropf(Account *account, const DropTotals *drop,
                                                              const char *format, ...);
// Reports nodes that a script removed. The note is deferred.
void account_count_removal(Account *account, const DropTotals *drop);
// Reports deleted inlinees whose samples their functions' own records also count. The note is deferred.
void account_count_duplicates(Account *account, const DropTotals *drop);
// Reports a checksum conflict, which is a drop unless `conflict.added` is set. The note is deferred.
bool account_count_conflict(Account *account, ChecksumConflict conflict);

// Asks for a note of fixed text at the next flush.
static inline void account_defer(Account *account, DeferredNote note) { account->deferred[note] = true; }
// Turns everything that was deferred into notes.
bool account_flush(Account *account, const Names *names);

// These two adjust the balance for samples that come or go without being a drop: a copied subtree, another profile's
// samples in a merge, or a call count that a change of layout moves between a caller's line and an inlinee.
static inline void account_credit(Account *account, uint64_t samples) { account->balance += samples; }
static inline void account_debit(Account *account, uint64_t samples) { account->balance -= samples; }
// Discards the balance after an edit that sets counts outright. The next audit starts a new one.
static inline void account_restart(Account *account) { account->has_balance = false; }
// Checks the account against `samples`, the sum of the line counts in the records. Fails if a drop has no note, made or
// deferred, or if `samples` differs from the balance that was carried forward from the last audit.
bool account_audit(Account *account, uint64_t samples, Error *error);

#endif
