// The tables of calls. Those of a lens share its kinds out, so their rows add up to the legend's figures.

function drawCallee(cell, call) {
  addSwatch(cell, view.lens.kindOf(call).colour);
  cell.append("span").attr("title", clip(call.name.readable, 1000)).text(clip(call.name.short, 200));
  if (call.fit === FITS.inArguments) cell.append("small").text(" (matches in its arguments)");
}

// Calls at one site differ in the function that was being grown.
function drawCaller(cell, { hottest, root, depth }) {
  if (isOutermost(hottest)) return;
  cell.text(`${clip(hottest.parent.name.short, 200)}:${hottest.site}`);
  if (root && depth > 1) cell.append("small").text(` in ${clip(root.short, 200)}`);
}

function briefDecision(study, call) {
  const { kind, label } = study.lenses.decision.kindOf(call);
  return kind === "budget" ? `${label} in ${call.root.short}` : call.reason ? `${label}: ${call.reason}` : label;
}

function drawWhy(cell, call) {
  const { study, lens } = view;
  const lines = study.lenses.decision
    ? [briefDecision(study, call)]
    : report.policies.map((policy) => `${policy.label}: ${briefDecision(policy, policy.callOf(call.hottest))}`);
  if (lens.name === "clang") lines.unshift(lens.kindOf(call).label + (call.cause ? `: ${call.cause}` : ""));
  cell.selectAll("div").data(lines).join("div").text(String);
}

const CALL_COLUMNS = [
  { title: "Callee", kind: "name", draw: drawCallee },
  { title: "Caller", kind: "caller", draw: drawCaller },
  { title: "Count", kind: "number", text: (call) => whole(call.count) },
  { title: "Size", kind: "number", text: (call) => (hasSize(call) ? amount(call.size) : "") },
  { title: "Contexts", kind: "number", text: (call) => whole(call.standsFor) },
  { title: "Why", kind: "why", draw: drawWhy },
];

// What the run has of these kinds beyond the page's calls, and how far down the list is complete.
function leftOutNote(kinds, by) {
  const held = view.study.calls.filter((call) => kinds.includes(view.lens.kindOf(call))).length;
  const missing = d3.sum(kinds, (kind) => kind.calls) - held;
  const most = d3.max(kinds, (kind) => (by === "size" ? kind.largest_left_out : kind.hottest_left_out));
  const note = `The page leaves out ${whole(missing)} more of these, with a ${by} of ${amount(most)} or less`;
  return missing ? `${note}${view.query ? ", which were not searched" : ""}.` : "";
}

function addCallTable({ id, title, hint, kinds: names, by = "count", always }) {
  const section = d3.select("#tables").append("section").attr("id", id);
  section.append("h2").text(title).append("small").text(hint);
  const table = pagedTable(section, {
    columns: CALL_COLUMNS,
    selected: () => view.call,
    select: (call) => reveal(call.match),
  });
  function filter() {
    const kinds = (view.kind ? [view.kind] : view.lens.kinds).filter(({ kind }) => !names || names.includes(kind));
    const calls = view.matches.filter((call) => kinds.includes(view.lens.kindOf(call)));
    if (by === "size") calls.sort((a, b) => a.fit - b.fit || b.size - a.size);
    section.property("hidden", !calls.length && (Boolean(view.kind) || !always));
    const none = calls.length ? "" : view.query ? "None matches. " : "There are none. ";
    table.show(calls, none + leftOutNote(kinds, by));
  }
  return { filter, follow: table.follow };
}

function setUpTables() {
  let tables = [];
  view.on(["lens"], () => {
    d3.select("#tables").text("");
    tables = view.lens.tables.map(addCallTable);
  });
  view.on(FILTER, () => tables.forEach((table) => table.filter()));
  view.on(SELECTION, () => tables.forEach((table) => table.follow()));
}
