#include "perf/census.h"

// A process id has at most 22 bits, so the rest of a key can hold the number of a page.
enum { PAGE_NUMBER_BITS = 41 };

// A child that does not exec runs in the mappings of its parent. This many generations are followed.
enum { MOST_ANCESTORS = 8 };

enum { MOST_NAMED_FILES = 16 };

typedef struct {
  uint64_t key, samples, latest_time;
} Page;

typedef VEC(Page) Pages;

static uint64_t page_key(uint32_t pid, uint64_t page) {
  return ((uint64_t)pid << PAGE_NUMBER_BITS | count_min(page, (UINT64_C(1) << PAGE_NUMBER_BITS) - 1)) + 1;
}

static bool add_page(Census *census, Page page) {
  return map_add(&census->pages, page.key, page.samples) &&
         (page.latest_time <= map_get(&census->latest_times, page.key) ||
          map_put(&census->latest_times, page.key, page.latest_time));
}

static Page page_in(const Census *census, size_t slot) {
  MapSlot page = census->pages.slots[slot];
  return (Page){page.key, page.value, map_get(&census->latest_times, page.key)};
}

bool census_count_outside(Census *census, const PerfSample *sample, Origin origin, Span path) {
  uint64_t address = perf_sample_address(sample);
  census->outside = count_sum(census->outside, sample->count);
  if (is_kernel_address(address)) {
    census->in_kernel = count_sum(census->in_kernel, sample->count);
    return true;
  }
  return span_length(path)
             ? mapped_files_count(&census->named, path, sample->count)
             : add_page(census, (Page){page_key(origin.pid, address >> PAGE_BITS), sample->count, origin.time});
}

bool census_add(Census *sum, const Census *part) {
  sum->outside = count_sum(sum->outside, part->outside);
  sum->in_wanted = count_sum(sum->in_wanted, part->in_wanted);
  sum->in_kernel = count_sum(sum->in_kernel, part->in_kernel);
  for (size_t i = 0; i < part->named.list.count; i++)
    if (!mapped_files_count(&sum->named, span_of(part->named.list.items[i].path), part->named.list.items[i].samples))
      return false;
  for (size_t i = 0; i < part->pages.capacity; i++)
    if (part->pages.slots[i].key && !add_page(sum, page_in(part, i)))
      return false;
  return true;
}

static int compare_pages(const void *left, const void *right) {
  return COMPARE(((const Page *)left)->key, ((const Page *)right)->key);
}

// Gives each page's samples to the latest of the process's mappings that held it when it was last sampled.
static bool name_pages(Census *census, Pages *pages, const MappedFiles *files) {
  vec_sort(pages, compare_pages);
  for (size_t i = files->regions.count; i--;) {
    const Region *region = &files->regions.items[i];
    uint32_t pid = files->facts->is_text ? 0 : region->pid;
    uint64_t samples = 0;
    for (size_t at = vec_count_up_to(pages, key, page_key(pid, region->start >> PAGE_BITS) - 1),
                end = vec_count_up_to(pages, key, page_key(pid, (region->end - 1) >> PAGE_BITS));
         at < end; at++) {
      if (pages->items[at].latest_time < region->time)
        continue;
      samples = count_sum(samples, pages->items[at].samples);
      pages->items[at].samples = 0;
    }
    if (samples && !mapped_files_count(&census->named, span_of(files->list.items[region->file].path), samples))
      return false;
  }
  return true;
}

// Keeps the pages that are still unnamed, as pages of each process's parent at the time of the fork.
static void move_to_parents(Pages *pages, const MappedFiles *files) {
  size_t kept = 0;
  for (size_t i = 0; i < pages->count; i++) {
    uint64_t place = pages->items[i].key - 1, pid = place >> PAGE_NUMBER_BITS,
             parent = map_get(&files->parents, pid + 1);
    pages->items[i].key = page_key((uint32_t)parent, place - (pid << PAGE_NUMBER_BITS));
    pages->items[i].latest_time = map_get(&files->birth_times, pid + 1);
    if (parent && pages->items[i].samples)
      pages->items[kept++] = pages->items[i];
  }
  pages->count = kept;
}

static int busiest_first(const void *left, const void *right) {
  const MappedFile *a = left, *b = right;
  return a->samples != b->samples ? COMPARE(b->samples, a->samples) : strcmp(a->path, b->path);
}

bool census_report(Census *census, const MappedFiles *files) {
  Pages pages = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < census->pages.capacity; i++)
    ok = !census->pages.slots[i].key || vec_push(&pages, page_in(census, i));
  for (int i = 0; ok && pages.count && i <= MOST_ANCESTORS; i++) {
    ok = name_pages(census, &pages, files);
    move_to_parents(&pages, files);
  }
  vec_free(&pages);

  SampleDistribution *places = &files->facts->places;
  *places = (SampleDistribution){.all = count_sum(census->in_wanted, census->outside),
                                 .in_wanted = census->in_wanted,
                                 .in_kernel = census->in_kernel};
  vec_sort(&census->named.list, busiest_first);
  for (size_t i = 0; ok && i < count_min(census->named.list.count, MOST_NAMED_FILES); i++) {
    const MappedFile *file = &census->named.list.items[i];
    ok = vec_push(&places->others, (SampledFile){strdup(file->path), file->samples}) && vec_last(&places->others).path;
  }
  return ok;
}

void census_free(Census *census) {
  map_free(&census->pages);
  map_free(&census->latest_times);
  mapped_files_free(&census->named);
}
