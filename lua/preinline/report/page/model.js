// The page's data as objects. A context is a place in the input's tree. A call is what `--explain` lists: it stands for
// all the contexts that were decided together. In the data, references count from 1, and 0 stands for none.

const data = JSON.parse(document.getElementById("data").textContent);

function loadNames(columns) {
  return columns.symbol.map((symbol, at) => {
    const readable = columns.readable[at] || symbol;
    const path = columns.path[at] || readable;
    return { symbol, readable, path, short: columns.short[at] || path };
  });
}

// Those with a weight are drawn. The others only spell a call's hottest context, and may lack their outer frames.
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
    leads: false, // To a match.
  }));
  for (const context of contexts) {
    const parent = columns.parent[context.at];
    context.parent = parent ? (contexts[parent - 1] ?? null) : top;
    if (context.drawn) context.parent.below.push(context);
  }
  return contexts;
}

function loadStudy(source) {
  const columns = source.calls;
  const word = (column, at) => source.words[columns[column]?.[at] - 1] ?? "";
  const calls = columns.count.map((count, at) => {
    const hottest = report.contexts[columns.hottest[at] - 1];
    return {
      at,
      count,
      hottest,
      name: hottest.name,
      size: source.lenses.difference || word("size_from", at) ? columns.size[at] : null,
      sizeFrom: word("size_from", at),
      standsFor: columns.contexts[at],
      root: report.names[columns.root?.[at] - 1],
      depth: columns.depth?.[at],
      reason: word("reason", at),
      cause: word("cause", at),
      copiesInlined: columns.copies_inlined?.[at],
      copiesCalled: columns.copies_called?.[at],
      // The filter sets the first two, and the plot the others.
      fit: 0,
      match: hottest,
      x: 0,
      y: 0,
    };
  });
  const study = { ...source.facts, calls, callOf: (context) => calls[source.call_of[context?.at] - 1] ?? null };
  study.lenses = {};
  for (const name of Object.keys(LENSES).filter((each) => source.lenses[each])) {
    study.lenses[name] = loadLens(LENSES[name], source.lenses[name], study, name);
  }
  return study;
}

// A kind has its colour and words, and the tally of the whole run, with the calls that the page leaves out.
function loadLens(design, source, study, name) {
  const kinds = source.tallies.map((tally, place) => ({
    noun: "call",
    ...tally,
    ...design.describe(tally.kind, place),
  }));
  const kindOf = (call) => kinds[source.kinds[call.at] - 1];
  return {
    ...design,
    name,
    study,
    title: design.title(study),
    kinds: d3.sort(kinds, (kind) => design.order.indexOf(kind.kind)),
    kindOf,
    tally: (names, figure = "calls") =>
      d3.sum(kinds, (kind) => (!names || names.includes(kind.kind) ? kind[figure] : 0)),
  };
}

const report = { names: [], contexts: [], studies: [], search: data.search };
report.top = {
  name: { short: "all" },
  weight: data.contexts?.samples,
  held: data.contexts?.weight.length,
  drawn: true,
  below: [],
};
if (data.studies) {
  report.names = loadNames(data.names);
  report.contexts = loadContexts(data.contexts, report.names, report.top);
  report.studies = data.studies.map(loadStudy);
}
report.lenses = report.studies.flatMap((study) => Object.values(study.lenses));
report.policies = report.studies.filter((study) => study.lenses.decision);

const isOutermost = (context) => context.parent === report.top;
const hasSize = (call) => call.size !== null;
const fateOf = (study, call) => study.lenses.decision.kindOf(call).kind;

// From the context itself outwards.
function* framesOf(context) {
  for (let at = context; at && at !== report.top; at = at.parent) yield at;
}

// Those of a call's contexts that the tree holds, hottest first.
function drawnContextsOf(study, call) {
  const held = report.contexts.filter((context) => context.drawn && study.callOf(context) === call);
  return d3.sort(
    held,
    (context) => context !== call.hottest,
    (context) => -context.entry,
  );
}

// The frame in which the call was decided. Unless that is outermost, the context lost its outer frames there.
const grownFrameOf = (context, call) => [...framesOf(context)][call.depth];
