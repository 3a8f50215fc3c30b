// The estimator. From timer samples with call stacks, it estimates how often each basic block and each call ran in each
// calling context. That is what branch records (LBR) would have counted, so generate/ makes a profile of either in the
// same way. The method is a maximum-likelihood fit of a flow to each function's control-flow graph.
//
// Names in `backquotes` are settings (EstimatorSettings), and names in capitals are fixed (constants.h).
//
// THE MODEL
//
// A function is a graph with one arc for each basic block and one for each control-flow edge. An extra node stands for
// the rest of the program, and joins the exits to the entry. The unknown x_a > 0 is the flow on arc a: how often it
// ran, measured by the samples that one instruction of ordinary cost would get there. x_entry is the flow into the
// function. Flow is conserved:
//
//   Σ x_a over the arcs into v  =  Σ x_a over the arcs out of v,   at every node v.                                (1)
//
// Each piece of evidence is a Poisson count of y samples with mean e·x, where the exposure e is the samples expected
// for a unit of flow. Up to a constant, its log-likelihood is
//
//   P(y, e; x) = y·log x − e·x.                                                                                    (2)
//
// The pooled fit. With the samples of all of a function's contexts together, x maximises, subject to (1),
//
//   Σ_blocks w_b·P(y_b, c_b; x_b)  +  Σ_calls w_k·P(u_k, d_k; x_k)  +  priors.                                     (3)
//
// The terms depend on the flows of the round before, x', so the fit is repeated `rounds` times.
//
//   c_b  is the exposure of block b: Σ v_i·c_i over its instructions i. Rare code misses the caches, so it is slower:
//        c_i = 1 + h / (x'_b + h / `cold_cost`), where h = `cold_share` × all the samples in the binary. For the first
//        instruction of a function, c_i is 1 + `entry_cost` times that.
//   y_b  is the block's samples: Σ v_i·s_i·log(1 + y_i / s_i), where y_i is those at instruction i, and
//        s_i = `stall_samples` + `stall_ratio`·x'_b·c_i. An instruction that stalls collects samples without running
//        more often, and the logarithm discounts those, apart from a share of `stall_share`.
//   v_i  is the weight of instruction i. It is 1, except where stalls mostly land: after a load or a division, and at a
//        block's first two instructions. There it is `stall_weight` / (1 + y_i / (PURE_STALL_RATIO·(x'_b·c_i + 1))). In
//        a loop of one block it is always 1. Nothing is discounted or weighted if no block has samples at two
//        instructions, as when a simulator made them.
//   x_k  is the flow of the arc that holds call k.
//   u_k  is the callee's own samples under that call, less stalls, where those of its block j count
//        min(1, x_entry / x_j) each. So a loop counts for one iteration, and u_k tells how often the callee was called,
//        and not how long it ran. In u_k and d_k, x is the callee's flow from a first fit without the calls' terms.
//   d_k  is the exposure to match: Σ_j c_j·min(1, x_j / x_entry) over the callee's blocks, times the share of its
//        samples whose caller is known. It is `unsampled_callee_cost` for a callee that is in no context. For an
//        indirect call it is the mean over the targets, each at least 1, weighted by their shares of the calls. It is
//        0, so that the term vanishes, if no callee in the binary is known.
//   w    is T / (T + e·x'), for the term's own exposure e, with T = `block_trust`·Σ v_i or `call_trust`. Exposures are
//        only guesses, so this weight lets no term count for more than about T samples.
//
// The priors are terms of the same form that all contexts share. The first is evidence, and the rest are pseudo-counts:
//
//   o_t·(log x_t − x_b / x'_b) for each edge t out of a block b that ends in a conditional branch, where o_t counts the
//                              samples in b whose registers show that way about to be taken (binary/next_branch.h). The
//                              n such samples at one instruction each count `outcome_trust` / (`outcome_trust` + n);
//   β_b·(x'_b·log x_t − x_b)   for each edge t, unless it is unlikely, out of a block b that has m > 1 edges, where
//                              β_b = (2 / m)·`branch_prior` / (x'_b + `thin_flow`);
//   `seen_prior`·log x_k       for each call that was on some stack;
//   MIN_PSEUDO_COUNT·log x_a   for every arc.
//
// The fit of one context. Contexts are fitted callers first, so the flow r of the call into a context is usually known.
// Let n be the context's samples and N the function's, each as Σ y_b + Σ u_k without the recursive calls. The context's
// prior flow is z = σ·x, the pooled flow scaled by
//
//   σ = (n + SIZE_PRIOR) / (max(N, Σ c_b·x_b) + SIZE_PRIOR·x_entry / r),   or n / N if r is not known.             (4)
//
// A known r is first raised to at least MIN_ENTRY_SHARE·x_entry·n / N. If r is not known and n = 0, then
// σ = UNSAMPLED_CONTEXT_SAMPLES / (N + the number of the function's contexts).
//
// A context with n < MIN_REFIT_SHARE·`shape_prior` keeps q = z. Any other gets the q that maximises, subject to (1),
//
//   Σ w·P(y + λ·e·z, (1 + λ)·e; q)  +  `entry_trust`·P(1, 1 / r; q_entry)  +  priors.                              (5)
//
// The sum is over the blocks and the non-recursive calls of (3), with y the context's own count and w taken at z. The
// entry's term is absent if r is not known. The priors are those of (3) together with its terms for recursive calls,
// all with their counts multiplied by σ and their exposures unchanged. The strength of the shrinkage is λ =
// `shape_prior` / (σ·N), which adds about `shape_prior` samples that lie just as z predicts. Taken alone, a block would
// get q = (y / e + λ·z) / (1 + λ).
//
// A count in the profile is q·max(p / `cycles_per_count`, `least_sample_count`), rounded, where p is the typical
// sampling period in cycles. A block gets at least 1 if it is known to have run in the context: it is the entry, has a
// sample or a call that was on a stack, or leads to a block with q ≥ `loop_flow`. Any other block gets 0 if its pooled
// flow is under `least_flow`.
//
// THE STEPS
//
//   stack_counts       sums the samples by stack and instruction, with their branch outcomes, over all threads.
//   truncated_stacks   restores the outer callers of stacks that the kernel cut short, before the threads' sums meet.
//   function_cfg       decodes each function that is needed into its graph and its calls.
//   missing_frames     restores the caller that a stack lacks in a prologue or an epilogue.
//   call_tree          turns stacks into contexts, and puts back the frames that tail calls removed.
//   block_frequency    solves (3) without the calls' terms, derives u and d from that, and solves it again with them.
//   context_frequency  solves (4) and (5), and adds the counts to the counters.
//   flow_solver        maximises any sum of terms (2) subject to (1).
//
// HOW IT DIFFERS FROM PROFI
//
// LLVM's profile inference, profi (SampleProfileInference.cpp), also finds a conserved flow from imperfect block data.
// - profi runs in the compiler, and repairs the counts that a profile gives to IR blocks. The estimator runs on machine
//   code, and makes those counts from samples of time. clang may then run profi on the result.
// - profi solves a minimum-cost flow in integers, with a fixed cost for each unit by which a count is raised or
//   lowered. The cost here is the likelihood, so a block with one sample gives way easily and one with twenty does not.
// - profi's linear costs leave ties, and it has extra steps to spread flow evenly and to join isolated loops to the
//   entry. The optimum here is unique and positive on every arc, and the priors do the spreading.
// - profi sees one function at a time. The estimator also uses a callee's samples as evidence for its call, and shares
//   evidence among a function's contexts.
#ifndef PREINLINE_ESTIMATE_ESTIMATE_H
#define PREINLINE_ESTIMATE_ESTIMATE_H

#include "counters/context_counters.h"
#include "estimate/stack_counts.h"

// What the advice to the user needs to know about an estimate. Samples are counted in units of the typical period.
typedef struct {
  double samples;
  double frameless;    // The samples whose stacks have no callers, for lack of frame pointers.
  double lone, paired; // The blocks with one sample, and with two, for a Good-Turing estimate of the unsampled time.
  uint64_t unfitted;   // The functions whose graphs were too dense to solve, so each block's samples gave its count.
} EstimateStats;

// Estimates one binary's counts from the sums of each of `threads` threads, and adds them to `counters`. Calls
// stack_counts_free on each of the sums.
bool estimate_counts(StackCounts *const *counts, size_t threads, ContextCounters *counters, EstimateStats *stats,
                     Error *error);

#endif
