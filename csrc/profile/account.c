#include "profile/account.h"

#include <inttypes.h>

#include "base/number.h"

static int compare_conflicts(const void *left, const void *right, void *names) {
  const Conflict *a = left, *b = right;
  if (a->name != b->name)
    return strcmp(names_get(names, a->name)->text, names_get(names, b->name)->text);
  if (a->kept_checksum != b->kept_checksum)
    return COMPARE(a->kept_checksum, b->kept_checksum);
  return a->checksum != b->checksum ? COMPARE(a->checksum, b->checksum) : COMPARE(a->added, b->added);
}

// One note for each function and pair of checksums.
static bool note_conflicts(Account *account, const Names *names) {
  Conflict *conflicts = account->conflicts.items;
  size_t count = account->conflicts.count;
  account->conflicts.count = 0;
  if (count)
    qsort_r(conflicts, count, sizeof *conflicts, compare_conflicts, (void *)names);
  for (size_t i = 0; i < count;) {
    Conflict sum = conflicts[i];
    while (++i < count && compare_conflicts(&sum, &conflicts[i], (void *)names) == 0) {
      sum.samples = count_sum(sum.samples, conflicts[i].samples);
      sum.head = count_sum(sum.head, conflicts[i].head);
    }
    if (!notes_add(&account->notes,
                   "warning: %s has two checksums, %" PRIu64 " and %" PRIu64 ": %s %" PRIu64
                   " samples (head count %" PRIu64 ") of the second",
                   names_get(names, sum.name)->text, sum.kept_checksum, sum.checksum,
                   sum.added ? "as LLVM's flattening does, added the" : "dropped the", sum.samples, sum.head))
      return false;
  }
  return true;
}

static void count_drop(Account *account, const Drop *drop) {
  account->dropped_samples = count_sum(account->dropped_samples, drop->samples);
  account->dropped_heads = count_sum(account->dropped_heads, drop->heads);
}

static bool describe_drop(Account *account, const Drop *drop, const char *reason) {
  return !drop->contexts ||
         notes_add(&account->notes, "dropped %" PRIu64 " samples (head count %" PRIu64 ") in %" PRIu64 " context%s %s",
                   drop->samples, drop->heads, drop->contexts, drop->contexts == 1 ? "" : "s", reason);
}

bool account_note_drop(Account *account, const Drop *drop, const char *reason) {
  count_drop(account, drop);
  return describe_drop(account, drop, reason);
}

void account_count_removal(Account *account, const Drop *drop) {
  Drop *removed = &account->removed;
  count_drop(account, drop);
  removed->contexts += drop->contexts;
  removed->samples = count_sum(removed->samples, drop->samples);
  removed->heads = count_sum(removed->heads, drop->heads);
}

bool account_settle(Account *account, const Names *names) {
  if (!describe_drop(account, &account->removed, "removed by a script"))
    return false;
  account->removed = (Drop){0};
  if (!note_conflicts(account, names))
    return false;
  if (account->duplicates_removed &&
      !notes_add(&account->notes,
                 "dropped %" PRIu64 " samples of inlinees that their bases already count (attribute 4)",
                 account->duplicates_removed))
    return false;
  account->duplicates_removed = 0;
  if (account->saturated &&
      !notes_add(&account->notes, "warning: a sum of counts was too large, and stops at %" PRIu64, UINT64_MAX))
    return false;
  account->saturated = false;
  return true;
}

void account_free(Account *account) {
  vec_free(&account->conflicts);
  notes_free(&account->notes);
}
