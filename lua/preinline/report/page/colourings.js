// The report's colourings, which are its ways to sort calls into kinds: by the decision of the policy (the Lua hooks
// that choose the calls to inline), by what clang did, and by which policies differ. report/call_lists.lua gives each
// call its kind, and this file gives each kind its colour and label, and the table that lists it. A mark is the
// pre-inliner's request that clang inline a call.

// prettier-ignore
const COLOURS = {
  green: "#4fb99f", lime: "#a9d96c", orange: "#f2906f", red: "#e8798a", yellow: "#f3cb58", violet: "#b79ce6",
  pink: "#eba3cb", teal: "#8fd8e0", brown: "#c4a68f", blue: "#8db7e8", grey: "#c9cfd9", slate: "#8f9bb3",
};

// The kinds of the colouring `decision`, which are the fates of engine/fates.lua: what became of a call in the run.
const DECISIONS = {
  inlined: { colour: COLOURS.green, label: "inlined" },
  duplicated: { colour: COLOURS.lime, label: "inlined and kept" },
  declined: { colour: COLOURS.orange, label: "declined" },
  forbidden: { colour: COLOURS.red, label: "forbidden" },
  blocked: { colour: COLOURS.slate, label: "clang would refuse" },
  budget: { colour: COLOURS.yellow, label: "out of budget" },
  callee_first: { colour: COLOURS.violet, label: "callee went first" },
  parent_empty: { colour: COLOURS.pink, label: "caller has no samples" },
  dropped: { colour: COLOURS.brown, label: "dropped" },
  undone: { colour: COLOURS.teal, label: "undone" },
  base: { colour: COLOURS.blue, label: "outermost", noun: "function" },
  gap: { colour: COLOURS.grey, label: "no samples" },
};
// The fates that leave a mark, and the fates of calls that the policy was asked about.
const MARKED = ["inlined", "duplicated"];
const ASKED = [...MARKED, "declined", "forbidden", "blocked", "undone"];

// The kinds of the colouring `clang`, from report/outcomes.lua.
const OUTCOMES = {
  honoured: { colour: COLOURS.green, label: "mark honoured", why: "clang inlined it, as the mark asked" },
  refused: { colour: COLOURS.red, label: "mark refused", why: "clang refused the mark" },
  displaced: {
    colour: COLOURS.yellow,
    label: "inlined elsewhere",
    why: "clang did not honour the mark on this path, but inlined the call in another copy of its caller",
  },
  anyway: { colour: COLOURS.violet, label: "inlined anyway", why: "clang inlined it with no mark" },
  left: { colour: COLOURS.orange, label: "left a call", why: "clang left it a call" },
  gone: {
    colour: COLOURS.teal,
    label: "gone",
    why: "the rebuilt binary has neither the call nor the callee's code there",
  },
  unknown: { colour: COLOURS.grey, label: "unknown", why: "the rebuilt binary says nothing of it" },
  no_call: { colour: COLOURS.blue, label: "outermost", noun: "function", why: "not a call" },
};

// The kinds of difference depend on the policies' names, so they take these colours in turn.
const DIFFERENCE_COLOURS = ["orange", "blue", "lime", "violet", "yellow", "teal", "red", "pink", "brown", "green"];

// `tables` lists a colouring's tables of calls. Each kind is in one table, and a table with no `kinds` lists every
// kind. A table is sorted by count, unless it has `by: "size"`. A table with `always` shows even if it is empty.
// `order` is that of the legend. `opens` has the rules for the first selection (see opening.js), whose `kinds` and `by`
// are as a table's.
const COLOURINGS = {
  clang: {
    title: () => "What clang did",
    describe: (kind) => OUTCOMES[kind],
    order: Object.keys(OUTCOMES),
    opens: [
      { kinds: ["refused", "displaced"], why: "it is the hottest mark that clang did not honour" },
      { kinds: ["anyway"], why: "clang refused no mark, and this is the hottest call that it inlined without one" },
    ],
    tables: [
      {
        id: "refused",
        title: "Hottest marks that clang did not honour",
        kinds: ["refused", "displaced"],
        always: true,
      },
      { id: "anyway", title: "Hottest calls that clang inlined with no mark", kinds: ["anyway"], always: true },
      { id: "left", title: "Hottest calls left out of line", kinds: ["left"] },
      { id: "honoured", title: "Hottest marks honoured", kinds: ["honoured"] },
      { id: "rest", title: "Calls that left no trace, and outermost functions", kinds: ["gone", "unknown", "no_call"] },
    ],
  },
  decision: {
    title: (callList) => callList.label,
    describe: (kind) => ({ ...DECISIONS[kind], why: data.why[kind] }),
    order: Object.keys(DECISIONS),
    opens: [
      {
        kinds: ["declined", "forbidden", "blocked", "budget", "callee_first", "parent_empty", "dropped"],
        why: "it is the hottest sampled call that the policy did not inline",
      },
      { kinds: MARKED, by: "size", why: "every sampled call was inlined, and this is the largest" },
    ],
    tables: [
      { id: "declined", title: "Hottest calls declined", kinds: ["declined", "forbidden"], always: true },
      { id: "inlined", title: "Costliest calls inlined", kinds: MARKED, by: "size", always: true },
      {
        id: "unasked",
        title: "Hottest calls never asked about",
        hint: "No answer could have inlined these; change the budget or the order",
        kinds: ["budget", "callee_first", "parent_empty", "dropped"],
        always: true,
      },
      {
        id: "blocked",
        title: "Hottest calls that clang would not inline",
        hint: "No answer could have inlined these; LTO opens those into other source files",
        kinds: ["blocked"],
      },
      { id: "undone", title: "Gaps that were inlined, and then undone", kinds: ["undone"] },
      { id: "rest", title: "Outermost functions, and contexts with no samples", kinds: ["base", "gap"] },
    ],
  },
  difference: {
    title: () => "Where they differ",
    describe: (kind, place) => ({
      colour: COLOURS[DIFFERENCE_COLOURS[place % DIFFERENCE_COLOURS.length]],
      label: kind,
      why: kind,
    }),
    order: [],
    opens: [{ why: "it is the hottest call on which the policies differ" }],
    tables: [{ id: "differences", title: "Hottest calls on which the policies differ", always: true }],
  },
};
