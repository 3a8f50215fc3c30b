// The heading, and the start.

function decisionFigures(study) {
  const lens = study.lenses.decision;
  const sizes = `${whole(study.size_before)} to ${whole(study.size_after)} ${study.size_unit}`;
  return [
    [whole(lens.tally(MARKED)), `calls inlined, of ${whole(lens.tally(ASKED))} asked`],
    [percent(study.call_count_inlined, study.call_count), "of all call counts are inlined"],
    [`×${study.growth.toFixed(2)}`, `marked size, ${sizes}`],
    [whole(study.contexts_out), `contexts kept, of ${whole(study.contexts_in)}`],
  ];
}

function clangFigures({ lenses: { clang, decision } }) {
  const unmarked = clang.tally(["anyway", "left"], "count");
  return [
    [whole(clang.tally(["honoured"])), `marks honoured, of ${whole(decision.tally(MARKED))}`],
    [
      percent(clang.tally(["honoured"], "count"), decision.tally(MARKED, "count")),
      "of the marked call counts are honoured",
    ],
    [whole(clang.tally(["anyway"])), "calls inlined with no mark"],
    [percent(clang.tally(["anyway"], "count"), unmarked), "of the unmarked call counts are inlined anyway"],
  ];
}

function differenceFigures(study) {
  return [
    [whole(study.lenses.difference.tally()), "calls on which the policies differ"],
    ...report.policies.map((policy) => [
      whole(policy.lenses.decision.tally(MARKED)),
      `calls inlined by ${policy.label}`,
    ]),
  ];
}

const FIGURES = { decision: decisionFigures, clang: clangFigures, difference: differenceFigures };

function drawFigures() {
  d3.select("#params")
    .selectAll("span")
    .data(view.study.params ?? [])
    .join("span")
    .text(String);
  const tiles = d3.select("#figures").text("").selectAll("div").data(FIGURES[view.lens.name](view.study)).join("div");
  tiles
    .attr("class", "figure")
    .append("b")
    .text(([figure]) => figure);
  tiles.append("span").text(([, meaning]) => meaning);
}

// What most needs an explanation: the hottest call that was passed over, or the best run.
function firstSelection(lens) {
  if (!lens) return { run: report.search.runs.find((run) => isBest(run) && !run.baseline) ?? null };
  const { calls } = lens.study;
  const call = calls.find((each) => lens.opens.includes(lens.kindOf(each).kind)) ?? calls.find(hasSize);
  return { context: call?.hottest ?? null };
}

// Each press takes one thing back, so that at most three lead to the whole tree.
function takeBack() {
  if (view.query) view.change({ query: "" });
  else if (view.kind) view.change({ kind: null });
  else if (view.focus !== report.top) view.change({ focus: report.top });
  else view.change({ context: null, run: null });
}

onKeys(d3.select(window), { Escape: takeBack });
document.title = `${data.title} · preinline`;
d3.select("#title").text(data.title);
d3.select("#verdict").text(report.search?.verdict ?? "");
if (report.lenses.length) {
  view.on(["lens"], drawFigures);
  for (const setUp of [setUpToolbar, setUpTree, setUpPlot, setUpTables]) setUp();
} else {
  d3.selectAll(".of-calls").remove();
}
if (report.search) setUpRuns();
else d3.select("#runs").remove();
setUpSelection();

const saved = savedView();
view.start(location.hash.length > 1 ? saved : { ...saved, ...firstSelection(saved.lens) });
foldSelection(true);
addEventListener("hashchange", () => view.change(savedView()));
