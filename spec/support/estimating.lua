-- What the specs of the estimate share: builds of timed.c with their samples, and ways to compare profiles.
local assert = require("luassert")
local preinline = require("preinline")
local support = require("spec.support")
local timer = require("spec.support.timer")
local walk = require("spec.support.walk")

local estimating = {}

local INSTRUCTIONS <const>, GAP <const> = 250000, 10
local AARCH64 <const> = "--target=aarch64-linux-gnu -static -mllvm -aarch64-min-jump-table-entries=4 "
local BUILDS <const> = {
  probes = "--target=x86_64-linux-gnu -static -mno-omit-leaf-frame-pointer " .. walk.FLAGS.probes,
  ["probes, position-independent"] = "--target=x86_64-linux-gnu -fPIE -static-pie -momit-leaf-frame-pointer "
    .. walk.FLAGS.probes,
  ["probes on AArch64"] = AARCH64 .. walk.FLAGS.probes,
  lines = "--target=x86_64-linux-gnu -static " .. walk.FLAGS.lines,
  ["lines on AArch64"] = AARCH64 .. walk.FLAGS.lines,
}

estimating.BUILDS = BUILDS

-- Each line's share of all counts, under its function and at most so many callers.
function estimating.shares_of(profile, callers)
  local shares, all = {}, 0
  for node in profile:contexts() do
    local key, outer = node:name(), node
    for _ = 1, callers do
      key, outer =
        outer and outer:parent() and ("%s:%s @ %s"):format(outer:parent():name(), outer:site(), key) or key,
        outer and outer:parent()
    end
    for _, line in ipairs(node:lines()) do
      shares[key .. ":" .. line.site], all = (shares[key .. ":" .. line.site] or 0) + line.count, all + line.count
    end
  end
  for key, count in pairs(shares) do
    shares[key] = count / all
  end
  return shares
end

function estimating.overlap(a, b, callers)
  local sum, theirs = 0, estimating.shares_of(b, callers)
  for key, share in pairs(estimating.shares_of(a, callers)) do
    sum = sum + math.min(share, theirs[key] or 0)
  end
  return sum
end

-- The contexts with counts, as names alone, with the sum of their heads.
function estimating.heads_of(profile)
  local heads = {}
  for node in profile:contexts() do
    local path = node:context():gsub(":[%d.]+", "")
    heads[path] = node:head() > 0 and (heads[path] or 0) + node:head() or heads[path]
  end
  return heads
end

function estimating.assert_ratio(expected, a, b, tolerance)
  assert.near(1, a / b / expected, tolerance or 0.15)
end

function estimating.every(samples, step, first)
  local some = {}
  for i = first or 1, #samples, step do
    some[#some + 1] = samples[i]
  end
  return some
end

function estimating.changed(samples, change)
  local list = {}
  for i, sample in ipairs(samples) do
    list[i] = { stack = { table.unpack(sample.stack) } }
    change(list[i], i)
  end
  return list
end

local scratch, runs = support.scratch(), {}
estimating.scratch = scratch

-- Returns the profile, its figures, and their notes as one text.
function estimating.estimate(run, samples, options, fields)
  options = options or {}
  options.binaries = { run.program.path }
  options.estimator = options.estimator or {}
  options.estimator.entry_cost = timer.ENTRY_COST
  local input = scratch:write("perf.data", timer.data(run.program, samples or run.samples, fields))
  local profile, figures = preinline.generate(input, options)
  assert.truthy(profile, figures)
  return profile, figures, table.concat(figures.notes, "\n")
end

-- A build with its samples, their estimate, and the true profile.
function estimating.run_of(name, flags)
  if not runs[name] then
    local run = {
      program = walk.build(scratch, name:gsub("%W", ""), flags or BUILDS[name], support.fixture("samples/timed.c")),
    }
    run.samples, run.branch_samples = timer.run(run.program, INSTRUCTIONS, GAP)
    run.truth = estimating.estimate(run, run.branch_samples)
    run.profile, run.figures, run.notes = estimating.estimate(run)
    runs[name] = run
  end
  return runs[name]
end

return estimating
