// Adds up the samples that edits drop from a profile, and composes the messages (notes) that report them to the user.
// An Account holds these sums and notes for one profile. A drop that happens in one step gets its note at once. Events
// that repeat many times, such as checksum conflicts in a merge, are gathered and reported together by account_flush.
// account_audit is the self-check: the notes must cover every dropped sample, and the records must hold all the others.
#include "profile/account.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static const char *const DEFERRED_NOTES[DEFERRED_NOTE_COUNT] = {
    [NOTE_SUMMARY_LOST] = "dropped a stored summary that steered clang's thresholds, since it does not fit the new "
                          "counts; they now come from the records",
    [NOTE_SUMMARY_UNTRUSTED] =
        "warning: lines were added up in reading, so clang's thresholds now come from the records, "
        "whatever a policy stored",
    [NOTE_PIN_OUTDATED] = "counts changed after the summary was pinned, so its thresholds may no longer fit them",
    [NOTE_STEERING_ADDED] = "the thresholds that a policy told clang were carried over to the sum's counts",
    [NOTE_WORKING_SETS_DIFFER] = "warning: the profiles tell clang different working sets, and the sum has the smaller",
    [NOTE_MIXED_DISCRIMINATORS] = "only some of the profiles have flow-sensitive discriminators; the sum is flagged as "
                                  "having them",
    [NOTE_UNIT_UNKNOWN] = "a profile does not tell its unit, so the sum is right only if all are estimates from "
                          "stacks, or all counts of branch records",
    [NOTE_UNIT_SUSPECT] = "warning: an estimate from stacks was added to text that is not marked as one, and so most "
                          "likely counts branch records, in another unit; if you mean that, give `merge --mix-units`",
};

static int compare_conflicts(const void *left, const void *right, void *names) {
  const ChecksumConflict *a = left, *b = right;
  if (a->name != b->name)
    return strcmp(names_get(names, a->name)->text, names_get(names, b->name)->text);
  if (a->kept_checksum != b->kept_checksum)
    return COMPARE(a->kept_checksum, b->kept_checksum);
  return a->checksum != b->checksum ? COMPARE(a->checksum, b->checksum) : COMPARE(a->added, b->added);
}

// Makes one note for each function and pair of checksums, from the sum of the conflicts that share them.
static bool note_conflicts(Account *account, const Names *names) {
  ChecksumConflict *conflicts = account->conflicts.items;
  size_t count = account->conflicts.count;
  account->conflicts.count = 0;
  if (count)
    qsort_r(conflicts, count, sizeof *conflicts, compare_conflicts, (void *)names);
  for (size_t i = 0; i < count;) {
    ChecksumConflict sum = conflicts[i];
    while (++i < count && compare_conflicts(&sum, &conflicts[i], (void *)names) == 0) {
      sum.samples = count_sum(sum.samples, conflicts[i].samples);
      sum.head = count_sum(sum.head, conflicts[i].head);
    }
    account->noted_samples = count_sum(account->noted_samples, sum.added ? 0 : sum.samples);
    if (!notes_add(&account->notes,
                   "warning: %s has two checksums, %" PRIu64 " and %" PRIu64 ": %s %" PRIu64
                   " samples (head count %" PRIu64 ") of the second",
                   names_get(names, sum.name)->text, sum.kept_checksum, sum.checksum,
                   sum.added ? "as LLVM's flattening does, added the" : "dropped the", sum.samples, sum.head))
      return false;
  }
  return true;
}

static void count_drop(Account *account, const DropTotals *drop) {
  account->dropped_samples = count_sum(account->dropped_samples, drop->samples);
  account->dropped_heads = count_sum(account->dropped_heads, drop->heads);
}

// Makes the standard note for a drop that count_drop has already counted. An empty drop gets none.
static bool describe_drop(Account *account, const DropTotals *drop, const char *reason) {
  if (!drop->contexts)
    return true;
  account->noted_samples = count_sum(account->noted_samples, drop->samples);
  return notes_add(&account->notes, "dropped %" PRIu64 " samples (head count %" PRIu64 ") in %" PRIu64 " context%s %s",
                   drop->samples, drop->heads, drop->contexts, drop->contexts == 1 ? "" : "s", reason);
}

bool account_note_drop(Account *account, const DropTotals *drop, const char *reason) {
  count_drop(account, drop);
  return describe_drop(account, drop, reason);
}

bool account_note_dropf(Account *account, const DropTotals *drop, const char *format, ...) {
  count_drop(account, drop);
  account->noted_samples = count_sum(account->noted_samples, drop->samples);
  char *note;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&note, format, arguments);
  va_end(arguments);
  if (length < 0)
    return false;
  bool ok = notes_add(&account->notes, "%s", note);
  free(note);
  return ok;
}

void account_count_removal(Account *account, const DropTotals *drop) {
  DropTotals *removed = &account->removed;
  count_drop(account, drop);
  removed->contexts += drop->contexts;
  removed->samples = count_sum(removed->samples, drop->samples);
  removed->heads = count_sum(removed->heads, drop->heads);
}

void account_count_duplicates(Account *account, const DropTotals *drop) {
  count_drop(account, drop);
  account->duplicates_removed = count_sum(account->duplicates_removed, drop->samples);
}

bool account_count_conflict(Account *account, ChecksumConflict conflict) {
  if (!conflict.added)
    count_drop(account, &(DropTotals){.samples = conflict.samples, .heads = conflict.head});
  return vec_push(&account->conflicts, conflict);
}

bool account_flush(Account *account, const Names *names) {
  if (!describe_drop(account, &account->removed, "removed by a script"))
    return false;
  account->removed = (DropTotals){0};
  if (!note_conflicts(account, names))
    return false;
  if (account->duplicates_removed &&
      !notes_add(&account->notes,
                 "dropped %" PRIu64 " samples of inlinees that their bases already count (attribute 4)",
                 account->duplicates_removed))
    return false;
  account->noted_samples = count_sum(account->noted_samples, account->duplicates_removed);
  account->duplicates_removed = 0;
  for (size_t note = 0; note < DEFERRED_NOTE_COUNT; note++) {
    if (account->deferred[note] && !notes_add(&account->notes, "%s", DEFERRED_NOTES[note]))
      return false;
    account->deferred[note] = false;
  }
  if (account->saturated &&
      !notes_add(&account->notes, "warning: a sum of counts was too large, and stops at %" PRIu64, UINT64_MAX))
    return false;
  // After an overflow the sums are not exact, so the next audit must not compare them with the old balance.
  account->has_balance &= !account->saturated;
  account->saturated = false;
  return true;
}

// Returns the dropped samples that a note reports, or that a deferred note will report.
static uint64_t samples_with_a_note(const Account *account) {
  uint64_t sum = count_sum(account->noted_samples, count_sum(account->removed.samples, account->duplicates_removed));
  for (size_t i = 0; i < account->conflicts.count; i++)
    sum = count_sum(sum, account->conflicts.items[i].added ? 0 : account->conflicts.items[i].samples);
  return sum;
}

bool account_audit(Account *account, uint64_t samples, Error *error) {
  if (samples_with_a_note(account) != account->dropped_samples)
    return fail(error, "%" PRIu64 " samples were dropped, but the notes name %" PRIu64, account->dropped_samples,
                samples_with_a_note(account));
  // A drop moves samples from the records to `dropped_samples`, so this sum, the balance, is the same from one audit to
  // the next, apart from account_credit and account_debit.
  uint64_t balance = count_sum(samples, account->dropped_samples);
  // A sum that was clamped at 2^64-1 has lost its true value, so it cannot be balanced.
  bool exact = balance != UINT64_MAX && !account->saturated;
  if (exact && account->has_balance && balance != account->balance)
    return fail(error, "the records hold %" PRIu64 " samples, but the accounts lead to %" PRIu64, samples,
                account->balance - account->dropped_samples);
  account->balance = balance;
  account->has_balance = exact;
  return true;
}

Account account_copy_sums(const Account *account) {
  return (Account){
      .dropped_samples = account->dropped_samples,
      .dropped_heads = account->dropped_heads,
      // The original has the notes, so the clone treats every drop so far as reported.
      .noted_samples = account->dropped_samples,
  };
}

void account_free(Account *account) {
  vec_free(&account->conflicts);
  notes_free(&account->notes);
}
