-- `preinline.imports`: predicts, before a build, what clang's sample profile loader (LLVM's `SampleProfileLoader`) will
-- do with a profile in one module. It lists the calls that the loader inlines, and the functions that it asks ThinLTO
-- to import. This shows a user which of the profile's requests to inline will take effect there, and why.
--
-- The model of the loader is in csrc/imports. This file tells the model which functions the module defines and
-- declares, gives it the function that decides whether a count is hot, and turns its events into lists with a reason
-- for each entry.
--
-- A mark is the attribute that asks clang to inline a context (`ShouldBeInlined`). The loader promotes a context that
-- it does not inline: it merges the context into the callee's base, the record with no caller. Promoted contexts are
-- called synthetic. The loader ignores their marks, and decides them by the "cost rule", its usual test of hotness and
-- size. docs/reference/imports.md has the rules.
local aliases = require("preinline.imports.aliases")
local check_options = require("preinline.base.options").check
local core = require("preinline.core")
local errors = require("preinline.base.errors")
local inputs = require("preinline.profile.inputs")
local symbols = require("preinline.imports.symbols")

local imports = {}

---What the model passes to the test of hotness, wherever the loader compares a count with a threshold.
---@class preinline.HotnessQuestion
---@field kind "inline"|"import"|"target" A call within the module, a context to import, or a call target in one.
---@field root string The function being compiled.
---@field name string The callee.
---@field context string For a target, the context that calls it.
---@field count integer The count that LLVM tests, which is `entry` or `total`.
---@field entry integer How often the context was entered.
---@field total integer The sum of its line counts.
---@field threshold integer The count that LLVM compares with.
---@field inclusive boolean Whether LLVM takes a count equal to `threshold` as hot.
---@field marked boolean Whether the context has a mark.

---A test that replaces LLVM's. It returns a true value if the count is to be taken as hot.
---@alias preinline.Hotness fun(question: preinline.HotnessQuestion): any

---The options of `preinline.imports`.
---@class preinline.ImportsOptions
---@field symbols preinline.Symbols|string The module's functions, or a file for `symbols.read`.
---@field inline? string[] Local callees that the compiler inlines even where they are cold.
---@field noinline? string[] Local callees that it never inlines.
---@field use_marks? boolean Whether the loader follows marks. By default it does if the profile is flagged as
---pre-inlined.
---@field hot_threshold? integer The default is the hot threshold of the profile's summary.
---@field hotness? preinline.Hotness|string A function, or a Lua file that returns one.

---One thing that the loader does to a context, or one function that it asks to import.
---@class preinline.LoaderEntry
---@field function string The function being compiled.
---@field name string The callee, or the function to import.
---@field context string The context as it stands at that moment, up to its innermost 64 frames.
---@field count integer The count that the loader goes by.
---@field marked boolean Whether the context has a mark.
---@field synthetic boolean Whether the context, or one above it, has been moved into a base.
---@field reason string Why the loader acts so, in words.
---@field cause? "mark"|"hot"|"cold"|"target"|"told"|"indirect"|"recursive"|"alias" The same as one word, for a call
---within the module.
---@field guid string The GUID of `name`, in decimal.
---@field conditional? boolean Whether an import is requested only if the call of `condition` is indirect.
---@field condition? string In a conditional import: the callee that the module does not know.

---What clang's sample loader is predicted to do in one module.
---@class preinline.ImportsResult
---@field imports preinline.LoaderEntry[] The functions that the module asks ThinLTO to import.
---@field inlined preinline.LoaderEntry[] The calls within the module that the loader inlines.
---@field not_inlined preinline.LoaderEntry[] The calls within the module that it leaves.
---@field promoted preinline.LoaderEntry[] The contexts that it moves into their function's base.
---@field ignored_marks preinline.LoaderEntry[] The marks that it ignores, since they lie in a context that it moved.
---@field kind "contexts"|"nested"|"autofdo" The kind of profile, which decides the rules.
---@field use_marks boolean Whether marks were followed.
---@field hot_threshold integer The hot threshold that was used.
---@field functions integer The number of functions that the module defines.
---@field functions_profiled integer How many of them have samples of their own once the loader is done.
---@field unknown string[] The facts that the prediction had to assume, as only the compiler knows them.
---@field notes string[] The notes and warnings about the inputs.

local OPTION_TYPES <const> = {
  symbols = "table|string",
  inline = "table",
  noinline = "table",
  use_marks = "boolean",
  hot_threshold = "number",
  hotness = "function|string",
}

-- The text of each entry's reason, by the result's list and the entry's cause. `%s %d` takes the name and the value of
-- the count that was tested.
local REASONS <const> = {
  imports = { mark = "marked", hot = "hot context: %s %d", target = "hot call target: %s %d" },
  inlined = {
    mark = "marked",
    hot = "left to the cost rule: hot, %s %d",
    told = "said to be inlined",
  },
  not_inlined = {
    cold = "left to the cost rule: cold, %s %d",
    told = "said to be noinline",
    indirect = "indirect: its site has several callees",
    recursive = "it calls itself",
    alias = "called through an alias, which the loader does not follow",
  },
  promoted = { any = "not inlined here, so its samples go to the base, as synthetic contexts" },
  ignored_marks = { any = "the context is synthetic, so the cost rule decides" },
}

-- From a pre-inlined nested profile the loader imports whatever has samples, so the word "hot" would mislead.
local REASONS_WITHOUT_THRESHOLD <const> = {
  hot = "kept by the pre-inliner: %s %d",
  target = "call target in a kept context: %s %d",
}

-- The texts of the result's list `unknown`, for every profile and then for each kind.
local UNKNOWN <const> = {
  "whether a profiled call still exists, and whether it is indirect",
  "whether a local callee is too large or illegal to inline, or small enough to inline although cold",
}
local UNKNOWN_BY_KIND <const> = {
  contexts = "when a caller reaches its size cap, after which its remaining marks and imports are dropped",
  autofdo = "which cold calls share a basic block with a hot one, and are inlined with it",
}

---LLVM's test of hotness, which is the default.
---@param question preinline.HotnessQuestion
---@return boolean
function imports.llvm_hotness(question)
  return question.count > question.threshold or question.inclusive and question.count == question.threshold
end

---Returns the function that the option `hotness` stands for, or nil and a message.
local function load_hotness(hotness)
  if type(hotness) ~= "string" then
    return hotness or imports.llvm_hotness
  end
  local chunk, message = errors.check_memory(loadfile(hotness, "t"))
  if not chunk then
    return nil, message
  end
  local ok, result = errors.try(chunk)
  if ok and type(result) == "function" then
    return result
  end
  return nil, ok and hotness .. ": the file must return a function" or tostring(result)
end

---Tells the model which functions the module defines and declares, and which the user says are or are not inlined.
---`strip_unique` drops `.__uniq.N` from the names, as clang does for a profile that has no such suffixes. Returns the
---number of defined functions, or nil and a message.
local function add_roles(loader, module, options, strip_unique, notes)
  local lists =
    { defined = module.defined, declared = module.declared, inline = options.inline, noinline = options.noinline }
  local sets, defined_count = {}, 0
  for _, role in ipairs({ "defined", "declared", "inline", "noinline" }) do
    sets[role] = {}
    for _, symbol in ipairs(lists[role] or {}) do
      local name = symbols.canonical(symbol, strip_unique)
      if role == "noinline" and sets.inline[name] then
        return nil, ("%s is given as both inline and noinline"):format(symbol)
      elseif role == "defined" and not sets.defined[name] then
        defined_count = defined_count + 1
      elseif role:find("inline") and not sets.defined[name] then
        notes[#notes + 1] = ("%s is not defined in the module, so calling it %s changes nothing"):format(symbol, role)
      end
      sets[role][name] = true
      loader:add(role, name)
    end
  end
  return defined_count
end

---Tells the model of the calls that name their callee differently from the profile (imports/aliases.lua).
local function add_routes(loader, module, strip_unique)
  local routes, structors = module.routes, {}
  if not routes then
    routes, structors = aliases.from_names(module)
  end
  for _, name in ipairs(structors) do
    loader:add("structor", symbols.canonical(name, strip_unique))
  end
  for alias in pairs(module.aliases or {}) do
    loader:add("declared", symbols.canonical(alias, strip_unique))
  end
  for _, route in ipairs(routes) do
    local caller = route.caller and symbols.canonical(route.caller, strip_unique)
    loader:route(caller, symbols.canonical(route.callee, strip_unique), route.kind)
  end
end

---Returns the reason for an entry of the given list, with the count that the loader tests in this kind of profile.
local function reason_for(entry, list, result)
  local by_entry = result.kind == "contexts" or result.kind == "nested" and list ~= "imports"
  local measure = entry.cause == "target" and "count" or by_entry and "entry" or "total"
  local no_threshold = list == "imports" and result.use_marks and result.kind ~= "contexts"
  local reasons = no_threshold and REASONS_WITHOUT_THRESHOLD or REASONS[list]
  return reasons[entry.cause or "any"]:format(measure, entry.count)
end

---Compares two strings by their bytes. Lua's `<` depends on the locale.
local function precedes(a, b)
  for i = 1, math.min(#a, #b) do
    local x, y = a:byte(i), b:byte(i)
    if x ~= y then
      return x < y
    end
  end
  return #a < #b
end

local function by_function_and_name(a, b)
  local key = a["function"] == b["function"] and "name" or "function"
  return precedes(a[key], b[key])
end

---Distributes the model's events among the lists of a `preinline.ImportsResult`.
local function build_result(outcome, defined_count, notes)
  -- Unless the loader takes calls in order of their counts, it follows the rules of plain AutoFDO.
  local kind = outcome.prioritized and outcome.layout or "autofdo"
  local result = {
    kind = kind,
    use_marks = outcome.use_marks,
    hot_threshold = outcome.hot_threshold,
    functions = defined_count,
    functions_profiled = outcome.profiled,
    unknown = { UNKNOWN[1], UNKNOWN[2], UNKNOWN_BY_KIND[kind] },
    notes = notes,
  }
  for list in pairs(REASONS) do
    result[list] = {}
  end
  for _, entry in ipairs(outcome.events) do
    local list = entry.kind
    entry.kind, entry.reason = nil, reason_for(entry, list, result)
    if list == "imports" then
      entry.conditional = entry.condition ~= nil
    end
    table.insert(result[list], entry)
  end
  table.sort(result.imports, by_function_and_name)
  if outcome.profiled == 0 then
    notes[#notes + 1] = "no function of the module has samples; were its symbols built with the profile's naming flags?"
  end
  return result
end

local function predict(profile, module, hotness, options, notes)
  local loader <close>, keeps_unique_names = core.loader(profile)
  local defined_count, message = add_roles(loader, module, options, not keeps_unique_names, notes)
  if not defined_count then
    return nil, message
  end
  add_routes(loader, module, not keeps_unique_names)
  if #(module.declared or {}) == 0 and defined_count > 0 then
    notes[#notes + 1] = "the symbols declare no function, so every call that leaves the module is conditional"
  end
  -- The context of the latest question is kept for the message, in case the test raises an error.
  local asked
  local outcome, problem = loader:run(function(question)
    asked = question.context
    return hotness(question)
  end, { use_marks = options.use_marks, hot_threshold = options.hot_threshold })
  if not errors.check_memory(outcome, problem) then
    return nil, ("%s (in the hotness test of [%s])"):format(tostring(problem), asked)
  end
  return build_result(outcome, defined_count, notes)
end

---Predicts the loader's work on one module, and leaves the profile unchanged. Given the path of an extbinary file, it
---loads only the records that the compiler would.
---@param profile preinline.Profile|string A profile, or the path of a file or a folder.
---@param options preinline.ImportsOptions
---@return preinline.ImportsResult? result
---@return string? message
function imports.predict(profile, options)
  options = check_options(options, OPTION_TYPES)
  if options.symbols == nil then
    error("preinline.imports needs the option 'symbols'", 2)
  elseif type(options.symbols) == "table" and type(options.symbols.defined) ~= "table" then
    error("option 'symbols' needs a list 'defined'", 2)
  end
  local hotness, message = load_hotness(options.hotness)
  if not hotness then
    return nil, message
  end
  local module = options.symbols ---@type any
  if type(module) == "string" then
    module, message = symbols.read(module)
  end
  if not module then
    return nil, message
  elseif type(profile) ~= "string" then
    return predict(profile, module, hotness, options, {})
  end
  local notes = {}
  local loaded <close>, problem = inputs.files({ profile }, {
    read = { functions = symbols.names(module) },
    on_note = function(note)
      notes[#notes + 1] = note
    end,
  })
  if not loaded then
    return nil, problem --[[@as string]]
  end
  return predict(loaded, module, hotness, options, notes)
end

return imports
