// The heading, the search, the legend and the tables.

const TABLE_ROWS = 100;
const NEVER_ASKED = ["budget", "callee_first", "parent_empty"];

function drawHeading() {
  const { summary, left_out: leftOut } = report;
  document.title = `${report.title} · preinline`;
  d3.select("#title").text(report.title);
  d3.select("#params").selectAll("span").data(report.params).join("span").text((param) => param);

  const sizes = `${whole(summary.size_before)} to ${whole(summary.size_after)} ${summary.size_unit}`;
  const figures = [
    [whole(summary.inlined), `calls inlined, of ${whole(summary.candidates)} asked`],
    [percent(summary.call_count_inlined / (summary.call_count || 1)), "of all call counts are inlined"],
    [`×${summary.growth.toFixed(2)}`, `marked size, ${sizes}`],
    [whole(summary.contexts_out), `contexts kept, of ${whole(summary.contexts_in)}`],
  ];
  const tiles = d3.select("#figures").selectAll("div").data(figures).join("div").attr("class", "figure");
  tiles.append("b").text(([figure]) => figure);
  tiles.append("span").text(([, meaning]) => meaning);

  if (leftOut.contexts) {
    const share = d3.format(".2~%")(leftOut.samples / (summary.samples_in || 1));
    d3.select("#tree-note").text(
      `The ${whole(leftOut.contexts)} coldest contexts, with ${share} of the samples, are left out of this page.`,
    );
  }
  if (leftOut.calls) d3.select("#plot-note").text(`${whole(leftOut.calls)} colder calls are left out of this page.`);
}

function drawLegend() {
  const present = new Set([...report.contexts, ...report.calls].map((item) => item.fate));
  const buttons = d3
    .select("#legend")
    .selectAll("button")
    .data(Object.keys(FATES).filter((fate) => present.has(fate)))
    .join("button")
    .attr("title", (fate) => `${FATES[fate].why}. Click to see only these.`)
    .on("click", (_, fate) => view.change("filter", { fate: fate === view.fate ? null : fate }));
  buttons.append("span").attr("class", "swatch").style("background", (fate) => FATES[fate].colour);
  buttons.append("span").text((fate) => FATES[fate].label);
  view.on("filter", () => buttons.attr("aria-pressed", (fate) => fate === view.fate));
}

// An item is a call, or a context that the policy was never asked about.
function drawTable(id, items) {
  const table = d3.select(id).text("");
  const shown = items.filter((item) => view.passes(item)).slice(0, TABLE_ROWS);
  const columns = [
    ["Callee", (item) => item.name.short, "callee"],
    ["Caller", (item) => `${(item.caller ?? item.parent.name).short}:${item.site}`],
    ["Count", (item) => brief(item.count), "number"],
    id === "#unasked" ? ["Samples", (item) => brief(item.own), "number"] : ["Size", (item) => brief(item.size), "number"],
    ["Why", (item) => item.reason || FATES[item.fate].label],
  ];
  if (!shown.length) table.append("caption").text(view.filtering() ? "None matches." : "There are none.");
  const head = table.append("thead").append("tr");
  const rows = table.append("tbody").selectAll("tr").data(shown).join("tr").attr("tabindex", 0);
  for (const [title, text, kind] of columns) {
    head.append("th").attr("class", kind).text(title);
    rows.append("td").attr("class", kind).text(text);
  }
  rows
    .select("td")
    .insert("span", function () {
      return this.firstChild;
    })
    .attr("class", "swatch")
    .style("background", (item) => FATES[item.fate].colour);
  rows
    .on("click", (_, item) => reveal(item))
    .on("keydown", (event, item) => event.key === "Enter" && reveal(item))
    .on("mousemove", showTooltip)
    .on("mouseleave", (event) => showTooltip(event, null));
}

function setUpSearch() {
  const search = document.getElementById("search");
  let found = [];
  let next = 0;
  const count = () => `${whole(found.length)} ${found.length === 1 ? "context matches" : "contexts match"}`;
  view.on("filter", () => {
    found = view.filtering() ? report.contexts.filter((context) => view.passes(context)) : [];
    found.sort((a, b) => b.weight - a.weight);
    next = 0;
    const hint = found.length && view.query ? "; Enter visits them, heaviest first" : "";
    d3.select("#matches").text(view.filtering() ? count() + hint : "");
  });
  search.addEventListener("input", () => view.change("filter", { query: search.value.trim().toLowerCase() }));
  addEventListener("keydown", (event) => {
    if (event.target !== search) {
      if (event.key === "Escape") zoomOut();
      if (event.key !== "/") return;
      event.preventDefault();
      search.focus();
    } else if (event.key === "Enter" && found.length) {
      d3.select("#matches").text(`${count()}; this is number ${whole(next + 1)}`);
      reveal(found[next]);
      next = (next + 1) % found.length;
    }
  });
}

const declined = d3.sort(report.calls.filter((call) => !isInlined(call)), (call) => -call.count);
const unasked = d3.sort(report.contexts.filter(({ fate }) => NEVER_ASKED.includes(fate)), (context) => -context.count);
const costliest = d3.sort(report.calls.filter(isInlined), (call) => -call.size);

drawHeading();
drawLegend();
setUpSearch();
view.on("filter", () => {
  drawTable("#declined", declined);
  drawTable("#inlined", costliest);
  drawTable("#unasked", unasked);
});
view.change("zoom", {});
view.change("filter", {});
view.change("select", { selected: declined[0] ?? costliest[0] ?? null });
