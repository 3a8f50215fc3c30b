-- What clang did with each call of a run, as a second lens on its study.
local context = require("preinline.names.context")
local fates = require("preinline.engine.fates")
local verdicts = require("preinline.verify.verdicts")

local outcomes = {}

---@type table<preinline.OutcomeKind, string>
local UNMARKED <const> = { inlined = "anyway", call = "left", gone = "gone", unknown = "unknown" }

---A mark goes by the verdict on its whole path, so that the page's figures are those of `verify`.
---@param is_known boolean Whether the mark was found in the profile.
---@param cause? preinline.RefusalCause
---@param outcome preinline.OutcomeKind
local function kind_of_mark(is_known, cause, outcome)
  if cause then
    return outcome == "inlined" and "displaced" or "refused"
  end
  return is_known and "honoured" or "unknown"
end

---A call that was asked about has the context that the policy saw, as in the log. A base is no call.
---@param watched preinline.RecordedRun
---@return integer[] ranks
---@return string[] contexts
local function list_calls(watched, kinds)
  local ranks, contexts = {}, {}
  for rank, kind in ipairs(kinds) do
    if kind ~= "base" then
      local call = watched.trace:call(rank)
      local hottest = call.hottest[1]
      if hottest.depth > 1 then
        ranks[#ranks + 1] = rank
        contexts[#ranks] = watched.contexts[call.decision] or context.of(hottest.node)
      end
    end
  end
  return ranks, contexts
end

---Its id in `profile`, where a name and its MD5 are one.
local function id_of(profile, text)
  local node = not context.is_elided(text) and profile:find(text)
  return node and node:id() or 0
end

---@param source preinline.StudySource Of the run. It gains the lens `clang`.
---@param watched preinline.RecordedRun With its contexts. Its result gains the warnings.
---@param output preinline.Profile What the run made.
---@param binaries preinline.Binary|preinline.Binary[] Built with that.
---@return string? problem
function outcomes.add(source, watched, output, binaries)
  -- Verifying gives hashed names their text, which must not reach what the run writes.
  local profile <close> = output:clone()
  local ranks, contexts = list_calls(watched, source.lenses.decision)
  local verdict, found = verdicts.verify_calls(profile, binaries, contexts)
  if not verdict then
    return found --[[@as string]]
  end
  local notes, cause_of = watched.result.notes, {}
  for _, note in ipairs(profile:notes()) do
    notes[#notes + 1] = note
  end
  for _, note in ipairs(verdicts.notes(verdict)) do
    notes[#notes + 1] = note
  end
  for _, refusal in ipairs(verdict.refused) do
    cause_of[id_of(profile, refusal.context)] = refusal.cause
  end
  cause_of[0] = nil

  local kinds, places, causes = {}, {}, {}
  for rank = 1, #source.counts do
    kinds[rank] = "no_call"
  end
  for place, rank in ipairs(ranks) do
    local id, outcome =
      fates.inlined[source.lenses.decision[rank]] and id_of(profile, contexts[place]), found[place].outcome
    places[rank], causes[rank] = place, cause_of[id]
    kinds[rank] = id and kind_of_mark(id ~= 0, causes[rank], outcome) or UNMARKED[outcome]
  end
  source.lenses.clang = kinds
  source.facts.causes = verdicts.CAUSES
  local describe = source.describe
  function source.describe(rank)
    local node, fields = describe(rank)
    local copies = found[places[rank]] or { copies_inlined = 0, copies_called = 0 }
    fields.cause, fields.copies_inlined, fields.copies_called =
      causes[rank] or "", copies.copies_inlined, copies.copies_called
    return node, fields
  end
end

return outcomes
