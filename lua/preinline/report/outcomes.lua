-- Finds what clang did with each call of a run, for `--report` with `--rebuilt`. clang need not follow the pre-inliner,
-- so this shows a user where the build departs from the decisions.
--
-- A mark is the pre-inliner's request that clang inline a call. `verify` (verify/verdicts.lua) looks each call up in
-- the debug information of the rebuilt binary. This module turns its findings into a second colouring of the run's
-- call list (see report/call_lists.lua), whose kinds page/colourings.js describes.
local context = require("preinline.names.context")
local fates = require("preinline.engine.fates")
local verdicts = require("preinline.verify.verdicts")

local outcomes = {}

---The kind of a call that has no mark, for each outcome.
---@type table<preinline.OutcomeKind, string>
local UNMARKED <const> = { inlined = "anyway", call = "left", gone = "gone", unknown = "unknown" }

---Returns the kind of a marked call. A mark is refused if `verify` gives a cause for its whole context, so that the
---page's figures are those of `verify`. A refused mark is "displaced" if clang inlined the call in another copy of its
---caller.
---@param is_known boolean Whether the mark was found in the profile.
---@param cause? preinline.RefusalCause
---@param outcome preinline.OutcomeKind
local function kind_of_mark(is_known, cause, outcome)
  if cause then
    return outcome == "inlined" and "displaced" or "refused"
  end
  return is_known and "honoured" or "unknown"
end

---Returns the calls to look up, and their contexts. A call that the policy was asked about has the context that the
---policy saw, as in the decision log. A function with no caller is not a call, and is left out.
---@param recorded preinline.RecordedRun
---@return integer[] ranks
---@return string[] contexts
local function list_calls(recorded, kinds)
  local ranks, contexts = {}, {}
  for rank, kind in ipairs(kinds) do
    if kind ~= "base" then
      local call = recorded.trace:call(rank)
      local hottest = call.hottest
      if hottest.depth > 1 then
        ranks[#ranks + 1] = rank
        contexts[#ranks] = recorded.contexts[call.decision] or context.of(hottest.node)
      end
    end
  end
  return ranks, contexts
end

---Returns the id of a context's node, or 0 for none. Contexts are matched by id and not by text, since one text may
---have a function's name where another has its MD5 hash.
local function id_of(profile, text)
  local node = not context.is_elided(text) and profile:find(text)
  return node and node:id() or 0
end

---Adds the colouring `clang` to a run's calls, and gives each call the cause of its refusal and its number of copies.
---@param list preinline.CallList
---@param recorded preinline.RecordedRun A record that kept its contexts. Its result gains the notes of `verify`.
---@param output preinline.Profile The profile that the run made.
---@param binaries preinline.Binary|preinline.Binary[] The binaries that were built with that profile.
---@return string? problem
function outcomes.add(list, recorded, output, binaries)
  -- Verifying replaces MD5 hashes with the binaries' names. It gets a copy, so that the run's output keeps its hashes.
  local profile <close> = output:clone()
  local ranks, contexts = list_calls(recorded, list.colourings.decision)
  local verdict, found = verdicts.verify_calls(profile, binaries, contexts)
  if not verdict then
    return found --[[@as string]]
  end
  local notes, cause_of = recorded.result.notes, {}
  for _, more in ipairs({ profile:notes(), verdicts.notes(verdict) }) do
    table.move(more, 1, #more, #notes + 1, notes)
  end
  for _, refusal in ipairs(verdict.refused) do
    cause_of[id_of(profile, refusal.context)] = refusal.cause
  end
  cause_of[0] = nil -- All contexts that were not found have the id 0, so none of them may get another's cause.

  local kinds, index_of, causes = {}, {}, {}
  for rank = 1, #list.counts do
    kinds[rank] = "no_call"
  end
  for index, rank in ipairs(ranks) do
    local is_marked, outcome = fates.inlined[list.colourings.decision[rank]], found[index].outcome
    local id = is_marked and id_of(profile, contexts[index])
    index_of[rank], causes[rank] = index, cause_of[id]
    kinds[rank] = is_marked and kind_of_mark(id ~= 0, causes[rank], outcome) or UNMARKED[outcome]
  end
  list.colourings.clang = kinds
  list.facts.causes = verdicts.CAUSES
  local describe = list.describe
  function list.describe(rank)
    local node, fields = describe(rank)
    local copies = found[index_of[rank]] or { copies_inlined = 0, copies_called = 0 }
    fields.cause, fields.copies_inlined, fields.copies_called =
      causes[rank] or "", copies.copies_inlined, copies.copies_called
    return node, fields
  end
end

return outcomes
