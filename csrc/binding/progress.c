// The progress meter on standard error.
#include "binding/binding.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define METER_KEY "preinline.Meter"

static const double QUIET_SECONDS = 0.5, SECONDS_BETWEEN_UPDATES = 0.1;

typedef struct {
  Progress progress;
  char label[64];
  double due;
  bool shown;
} Meter;

static void show_meter(Progress *progress, uint64_t done, uint64_t all) {
  Meter *meter = (Meter *)progress;
  double now = seconds_now();
  if (now < meter->due)
    return;
  meter->due = now + SECONDS_BETWEEN_UPDATES;
  meter->shown = true;
  if (all)
    (void)fprintf(stderr, "\r%s: %d%%\033[K", meter->label, (int)((double)count_min(done, all) / (double)all * 100));
  else
    (void)fprintf(stderr, "\r%s: %" PRIu64 " MB\033[K", meter->label, done / 1000000);
}

static Meter *find_meter(lua_State *L) {
  lua_getfield(L, LUA_REGISTRYINDEX, METER_KEY);
  Meter *meter = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return meter;
}

Progress *current_progress(lua_State *L) {
  Meter *meter = find_meter(L);
  return meter->label[0] ? &meter->progress : NULL;
}

// core.progress(label): names the work that follows. Nothing shows unless it is long and stderr is a terminal.
static int l_progress(lua_State *L) {
  const char *label = luaL_optstring(L, 1, "");
  Meter *meter = find_meter(L);
  if (meter->shown)
    (void)fputs("\r\033[K", stderr);
  meter->shown = false;
  if (!meter->due)
    meter->due = seconds_now() + QUIET_SECONDS;
  (void)snprintf(meter->label, sizeof meter->label, "%s", isatty(STDERR_FILENO) ? label : "");
  return 0;
}

void bind_progress(lua_State *L) {
  if (!find_meter(L)) {
    Meter *meter = lua_newuserdatauv(L, sizeof *meter, 0);
    *meter = (Meter){.progress.report = show_meter};
    lua_setfield(L, LUA_REGISTRYINDEX, METER_KEY);
  }
  luaL_setfuncs(L, (const luaL_Reg[]){{"progress", l_progress}, {NULL, NULL}}, 0);
}
