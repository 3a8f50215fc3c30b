// The fixed constants of the estimator, which infers block counts from timer samples (estimate.h gives the model).
// The constants that a user can change with `--estimator` are the fields of EstimatorSettings in counters/settings.h,
// and lua/preinline/generate/estimator.lua gives their meanings and defaults. Only the solver's numerical tolerances
// live elsewhere, in flow_solver.c.
//
// A flow is how often code ran, measured by the samples that one instruction of ordinary cost would get there.
#ifndef PREINLINE_ESTIMATE_CONSTANTS_H
#define PREINLINE_ESTIMATE_CONSTANTS_H

// Reading samples (stack_counts.c, truncated_stacks.c)

// A sample's period counts as at most this many cycles, which is minutes, so that the sum of squares cannot overflow.
static const double MAX_PERIOD_CYCLES = 1e12;

enum {
  // The most frames in a stack, by the default of kernel.perf_event_max_stack and of `perf script --max-stack`.
  DEFAULT_STACK_LIMIT = 127,
  // Stacks with fewer frames than this count as truncated only if the recording states that limit.
  MIN_GUESSED_STACK_LIMIT = 8,
  // A truncated stack gets back at most this many callers.
  MAX_RESTORED_CALLERS = 64,
};

// Restoring tail calls (function_cfg.c)

// At most this many tail calls are put back between two frames.
enum { MAX_TAIL_CALLS = 3 };
// A call's block is credited with this many more samples for each instruction, so that a call in an unsampled block can
// still be chosen.
static const double UNSAMPLED_DENSITY = 0.01;
// An indirect jump could lead anywhere, so its odds of reaching a given function are multiplied by this factor.
static const double INDIRECT_JUMP_ODDS = 0.001;

// Restoring a missing caller (missing_frames.c)

// A candidate call's weight is the samples of the complete stacks that pass through it from the same callers. Two
// weaker kinds of evidence are added, and decide where those samples are few. OTHER_STACKS_WEIGHT multiplies the call's
// share of the callee's samples under any callers. BLOCK_DENSITY_WEIGHT multiplies the samples for each instruction of
// the call's block.
static const double OTHER_STACKS_WEIGHT = 0.5, BLOCK_DENSITY_WEIGHT = 1e-3;
// Each candidate makes a context, so their number is limited to BASE_CANDIDATES + CANDIDATES_PER_SAMPLE × samples.
static const double BASE_CANDIDATES = 2, CANDIDATES_PER_SAMPLE = 2;
// A candidate with less than this share of the best one's weight is dropped.
static const double MIN_CANDIDATE_SHARE = 0.02;

// The pooled fit (block_frequency.c)

// Every arc gets this pseudo-count, in samples, which keeps its flow above 0.
static const double MIN_PSEUDO_COUNT = 1e-5;
// This flow is added to the first guess for every arc, since the solver needs a positive one.
static const double INITIAL_FLOW = 0.01;
// An instruction that is prone to stalls loses half its weight if it has this many times the expected samples.
static const double PURE_STALL_RATIO = 50;
// An indirect call's target gets this many more samples for each context, so that one seen only on stacks has a share.
static const double TARGET_PSEUDO_COUNT = 0.01;

// The fit of each context (context_frequency.c)

// In choosing a context's size, its share σ of the function's flow, the flow that its caller sends counts as this many
// samples beside the context's own.
static const double SIZE_PRIOR = 2;
// A context with no samples, and no known flow from its caller, is sized as if it had this many samples.
static const double UNSAMPLED_CONTEXT_SAMPLES = 0.3;
// Along a chain of calls that are each rare, the flow shrinks to nearly 0, and the samples at the chain's end are
// better evidence. So a caller is taken to send at least this share of the flow that the context's samples suggest.
static const double MIN_ENTRY_SHARE = 0.03;
// A context with fewer samples than this share of `shape_prior` keeps its prior flow, which a fit would hardly move.
static const double MIN_REFIT_SHARE = 0.25;
// In the search for the likeliest path to a block, flows within this factor count as equal, so that the search needs no
// priority queue.
static const double PATH_FLOW_FACTOR = 4;

#endif
