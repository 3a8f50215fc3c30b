// Turns the JSON that report/init.lua embeds into `report`, the objects that every view of the page reads.
//
// A context is a node of the input's tree of calling contexts. A call is what `--explain` lists: it stands for all the
// contexts that were decided together. A call list holds the calls of one run, or those on which several runs differ.
// The JSON has an array for each column. Its references are indexes that count from 1, and 0 stands for none.

const data = JSON.parse(document.getElementById("data").textContent);

// Returns each function's name in all its forms: `short` is for display, and the search compares the others, which
// names/match.lua describes. In the JSON, a form is empty if it equals the next longer one.
function loadNames(columns) {
  return columns.symbol.map((symbol, at) => {
    const demangled = columns.demangled[at] || symbol;
    const qualified = columns.qualified[at] || demangled;
    const path = qualified.replaceAll("(anonymous namespace)::", "").replace(/^<([^ <>]*)[^<>]*>/, "$1");
    const canonical = symbol.replace(/(\.__uniq\.[^.]*)?(\.part\.[^.]*)?(\.llvm\.[^.]*)?$/, "");
    return { symbol, canonical, demangled, qualified, path, short: columns.short[at] || qualified };
  });
}

// The contexts that have a weight (their samples, with callees) are drawn. The others serve only to print a call's
// hottest context, and may lack their outer frames.
function loadContexts(columns, names, top) {
  const contexts = columns.name.map((name, at) => ({
    at,
    name: names[name - 1],
    site: columns.site[at],
    entry: columns.entry[at],
    weight: columns.weight[at],
    own: columns.own[at],
    drawn: at < columns.weight.length,
    parent: null,
    below: [],
    leads: false, // Whether a context that passes the search and the legend's filter lies below.
  }));
  for (const context of contexts) {
    const parent = columns.parent[context.at];
    // The column has 0 for an outermost frame, and -1 for a frame whose caller the page lacks, which gives null.
    context.parent = parent ? (contexts[parent - 1] ?? null) : top;
    if (context.drawn) context.parent.below.push(context);
  }
  return contexts;
}

function loadCallList(source) {
  const columns = source.calls;
  const stringAt = (column, at) => source.strings[columns[column]?.[at] - 1] ?? "";
  const calls = columns.count.map((count, at) => {
    const hottest = report.contexts[columns.hottest[at] - 1];
    return {
      at,
      count,
      hottest,
      name: hottest.name,
      // In a run's list, a call with no `size_from` has no size. The list of differences has no such column.
      size: source.colourings.difference || stringAt("size_from", at) ? columns.size[at] : null,
      sizeFrom: stringAt("size_from", at),
      standsFor: columns.contexts[at],
      root: report.names[columns.root?.[at] - 1],
      depth: columns.depth?.[at],
      reason: stringAt("reason", at),
      cause: stringAt("cause", at),
      copiesInlined: columns.copies_inlined?.[at],
      copiesCalled: columns.copies_called?.[at],
      // view.js sets `fit` and `match`, and plot.js sets `x` and `y`.
      fit: 0,
      match: hottest,
      x: 0,
      y: 0,
    };
  });
  const callList = { ...source.facts, calls, callOf: (context) => calls[source.call_of[context?.at] - 1] ?? null };
  callList.colourings = {};
  for (const name of Object.keys(COLOURINGS).filter((each) => source.colourings[each])) {
    callList.colourings[name] = loadColouring(COLOURINGS[name], source.colourings[name], callList, name);
  }
  return callList;
}

// A colouring sorts a list's calls into kinds, such as "inlined" (see colourings.js). Each kind gets its colour and
// label, and its totals over the whole run, which include the calls that the page lacks.
function loadColouring(definition, source, callList, name) {
  const kinds = source.totals.map((sums, at) => ({ noun: "call", ...sums, ...definition.describe(sums.kind, at) }));
  const kindOf = (call) => kinds[source.kinds[call.at] - 1];
  return {
    ...definition,
    name,
    callList,
    title: definition.title(callList),
    kinds: d3.sort(kinds, (kind) => definition.order.indexOf(kind.kind)),
    kindOf,
    total: (names, figure = "calls") =>
      d3.sum(kinds, (kind) => (!names || names.includes(kind.kind) ? kind[figure] : 0)),
  };
}

const report = { names: [], contexts: [], callLists: [], experiment: data.experiment };
// The root of the tree, above the outermost frames. `held` is the number of contexts that are drawn.
report.top = {
  name: { short: "all" },
  weight: data.contexts?.samples,
  held: data.contexts?.weight.length,
  drawn: true,
  below: [],
};
if (data.call_lists) {
  report.names = loadNames(data.names);
  report.contexts = loadContexts(data.contexts, report.names, report.top);
  report.callLists = data.call_lists.map(loadCallList);
}
report.colourings = report.callLists.flatMap((callList) => Object.values(callList.colourings));
report.policies = report.callLists.filter((callList) => callList.colourings.decision);

const isOutermost = (context) => context.parent === report.top;
// A gap is a context with no samples of its own. Any other has been entered at least once.
const isGap = (context) => !context.entry && !context.own;
const hasSize = (call) => call.size !== null;
const fateOf = (callList, call) => callList.colourings.decision.kindOf(call).kind;

// Yields the frames of a context, from the context itself outwards.
function* framesOf(context) {
  for (let at = context; at && at !== report.top; at = at.parent) yield at;
}

// Returns those of a call's contexts that the tree holds, hottest first.
function drawnContextsOf(callList, call) {
  const held = report.contexts.filter((context) => context.drawn && callList.callOf(context) === call);
  return d3.sort(
    held,
    (context) => context !== call.hottest,
    (context) => -context.entry,
  );
}

// Returns the frame of the function that was being grown, that is, into which the call would be inlined. If that frame
// has a caller, it was not inlined there, and so the call was decided without the frames further out.
const grownFrameOf = (context, call) => [...framesOf(context)][call.depth];
