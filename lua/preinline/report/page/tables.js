// The report's tables of calls, such as "Hottest calls declined", with each call's caller, count, size and reason.
//
// colourings.js says which tables there are. Each kind of call is in exactly one, so their rows add up to the legend's
// figures. The tables show the calls that pass the search, and say how many more the page lacks.

function drawCallee(cell, call) {
  addSwatch(cell, view.colouring.kindOf(call).colour);
  cell.append("span").attr("title", clip(call.name.demangled, 1000)).text(clip(call.name.short, 200));
  if (call.fit === FITS.inArguments) cell.append("small").text(" (matches in its arguments)");
}

// One call site is decided once for each function into which its caller is inlined, so the cell names that function
// too.
function drawCaller(cell, { hottest, root, depth }) {
  if (isOutermost(hottest)) return;
  cell.text(`${clip(hottest.parent.name.short, 200)}:${hottest.site}`);
  if (root && depth > 1) cell.append("small").text(` in ${clip(root.short, 200)}`);
}

function briefDecision(callList, call) {
  const { kind, label } = callList.colourings.decision.kindOf(call);
  return kind === "budget" ? `${label} in ${call.root.short}` : call.reason ? `${label}: ${call.reason}` : label;
}

function drawWhy(cell, call) {
  const { callList, colouring } = view;
  const lines = callList.colourings.decision
    ? [briefDecision(callList, call)]
    : report.policies.map((policy) => `${policy.label}: ${briefDecision(policy, policy.callOf(call.hottest))}`);
  if (colouring.name === "clang") lines.unshift(colouring.kindOf(call).label + (call.cause ? `: ${call.cause}` : ""));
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

// Returns a note on how many calls of these kinds the page lacks, with the largest count or size (`by`) among those.
function leftOutNote(kinds, by) {
  const held = view.callList.calls.filter((call) => kinds.includes(view.colouring.kindOf(call))).length;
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
    const kinds = (view.kind ? [view.kind] : view.colouring.kinds).filter(({ kind }) => !names || names.includes(kind));
    const calls = view.matches.filter((call) => kinds.includes(view.colouring.kindOf(call)));
    if (by === "size") calls.sort((a, b) => a.fit - b.fit || b.size - a.size);
    section.property("hidden", !calls.length && (Boolean(view.kind) || !always));
    const none = calls.length ? "" : view.query ? "None matches. " : "There are none. ";
    table.show(calls, none + leftOutNote(kinds, by));
  }
  return { ...table, filter };
}

// Returns a colouring's tables, led by the one that lists the call on which the page opens.
function tablesInOrder(colouring) {
  const { call } = openingCall(colouring);
  return d3.sort(colouring.tables, ({ kinds }) => !(call && kinds?.includes(colouring.kindOf(call).kind)));
}

function setUpTables() {
  let tables = [];
  view.on(["colouring"], () => {
    d3.select("#tables").text("");
    tables = tablesInOrder(view.colouring).map(addCallTable);
  });
  view.on(FILTER, () => tables.forEach((table) => table.filter()));
  view.on(SELECTION, () => tables.forEach((table) => (view.hasSelection ? table.follow() : table.rewind())));
}
