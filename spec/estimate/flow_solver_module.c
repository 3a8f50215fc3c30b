// A Lua module that gives flow_solver_spec.lua direct access to the estimator's flow solver. The spec compiles it.
#include <lauxlib.h>

#include "estimate/flow_solver.h"

static double field_of(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  double value = luaL_checknumber(L, -1);
  lua_pop(L, 1);
  return value;
}

// solve(arcs, node_count) -> flows, converged, tractable
// Each arc is a table with `from`, `to`, `observed`, `exposure` and `guess`.
static int l_solve(lua_State *L) {
  size_t count = (size_t)luaL_len(L, 1), node_count = (size_t)luaL_checkinteger(L, 2);
  FlowArc *arcs = lua_newuserdatauv(L, count * sizeof *arcs, 0);
  PoissonTerm *terms = lua_newuserdatauv(L, count * sizeof *terms, 0);
  double *flows = lua_newuserdatauv(L, count * sizeof *flows, 0);
  for (size_t i = 0; i < count; i++) {
    lua_geti(L, 1, (lua_Integer)i + 1);
    arcs[i] = (FlowArc){(uint32_t)field_of(L, "from"), (uint32_t)field_of(L, "to")};
    terms[i] = (PoissonTerm){field_of(L, "observed"), field_of(L, "exposure")};
    flows[i] = field_of(L, "guess");
    lua_pop(L, 1);
  }
  FlowSolver *solver = flow_solver_new(arcs, count, node_count);
  if (!solver)
    return luaL_error(L, "out of memory");
  bool is_tractable = flow_solver_is_tractable(solver), has_converged = flow_solver_solve(solver, terms, flows);
  flow_solver_free(solver);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_pushnumber(L, flows[i]);
    lua_seti(L, -2, (lua_Integer)i + 1);
  }
  lua_pushboolean(L, has_converged);
  lua_pushboolean(L, is_tractable);
  return 3;
}

int luaopen_flow_solver(lua_State *L) {
  lua_pushcfunction(L, l_solve);
  return 1;
}
