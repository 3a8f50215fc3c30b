// The last of the report's scripts. It draws the heading's summary figures, sets up each view for which the page has
// data, and starts them on the state in the URL, or else on a first selection.

// Each of these three functions returns the heading's tiles for one colouring (a way to sort calls into kinds, see
// colourings.js), as [figure, meaning].
function decisionFigures(callList) {
  const colouring = callList.colourings.decision;
  const sizes = `${whole(callList.size_before)} to ${whole(callList.size_after)} ${callList.size_unit}`;
  return [
    [whole(colouring.total(MARKED)), `calls inlined, of ${whole(colouring.total(ASKED))} asked`],
    [percent(callList.call_count_inlined, callList.call_count), "of all call counts are inlined"],
    [`×${callList.growth.toFixed(2)}`, `marked size, ${sizes}`],
    [whole(callList.contexts_out), `contexts kept, of ${whole(callList.contexts_in)}`],
  ];
}

function clangFigures({ colourings: { clang, decision } }) {
  const unmarked = clang.total(["anyway", "left"], "count");
  return [
    [whole(clang.total(["honoured"])), `marks honoured, of ${whole(decision.total(MARKED))}`],
    [
      percent(clang.total(["honoured"], "count"), decision.total(MARKED, "count")),
      "of the marked call counts are honoured",
    ],
    [whole(clang.total(["anyway"])), "calls inlined with no mark"],
    [percent(clang.total(["anyway"], "count"), unmarked), "of the unmarked call counts are inlined anyway"],
  ];
}

function differenceFigures(callList) {
  return [
    [whole(callList.colourings.difference.total()), "calls on which the policies differ"],
    ...report.policies.map((policy) => [
      whole(policy.colourings.decision.total(MARKED)),
      `calls inlined by ${policy.label}`,
    ]),
  ];
}

const FIGURES = { decision: decisionFigures, clang: clangFigures, difference: differenceFigures };

function drawFigures() {
  d3.select("#params")
    .selectAll("span")
    .data(view.callList.params ?? [])
    .join("span")
    .text(String);
  const tiles = d3
    .select("#figures")
    .text("")
    .selectAll("div")
    .data(FIGURES[view.colouring.name](view.callList))
    .join("div");
  tiles
    .attr("class", "figure")
    .append("b")
    .text(([figure]) => figure);
  tiles.append("span").text(([, meaning]) => meaning);
}

// Returns the state that the URL asks for. A URL with no fragment asks for the first selection.
function addressedView() {
  const saved = savedView();
  const { context, run } = location.hash.length > 1 ? saved : opening(saved.colouring);
  return { ...saved, context, run };
}

// Each press of Escape clears one thing: the search, then the legend's filter, then the zoom, and last the selection.
function clearOneStep() {
  if (view.query) view.change({ query: "" });
  else if (view.kind) view.change({ kind: null });
  else if (view.focus !== report.top) view.change({ focus: report.top });
  else view.change({ context: null, run: null });
}

onKeys(d3.select(window), { Escape: clearOneStep });
document.title = `${data.title} · preinline`;
d3.select("#title").text(data.title);
d3.select("#verdict").text(report.experiment?.verdict ?? "");
if (report.colourings.length) {
  view.on(["colouring"], drawFigures);
  for (const setUp of [setUpToolbar, setUpTree, setUpPin, setUpPlot, setUpTables]) setUp();
} else {
  d3.selectAll(".of-calls").remove();
}
if (report.experiment) setUpRuns();
else d3.select("#runs").remove();
setUpSelection();
view.on([...FILTER, ...SELECTION, "focus", "across", "up"], hideTooltip);

view.update(addressedView());
collapseSelection(true);
if (report.colourings.length) followInTree();
addEventListener("hashchange", () => view.apply(addressedView()));
