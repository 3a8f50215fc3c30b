// The context tree as an icicle. Only cells wide enough to see are made, so a redraw costs little.

const ROW_PIXELS = 19;
const MAX_ROWS = 300;
const MIN_SHARE = 1 / 1000;
const LETTER_PIXELS = 6;
const PATH_SHOWN = 6;

function visibleCells(focus) {
  const least = focus.weight * MIN_SHARE;
  const copy = (context, row) => ({ context, row });
  const root = d3.hierarchy(copy(focus, 0), ({ context, row }) =>
    row + 1 < MAX_ROWS ? context.below.filter((child) => child.weight >= least).map((child) => copy(child, row + 1)) : [],
  );
  // Where nothing has samples, the children share the width evenly.
  if (focus.weight) root.each((cell) => (cell.value = cell.data.context.weight));
  else root.count();
  return d3.partition()(root).descendants();
}

// Where there is little room, a function's own name says more than its class's.
function cellLabel(name, pixels) {
  const room = pixels / LETTER_PIXELS;
  return room < 4 ? "" : clip(name.length > room ? name.split("::").at(-1) : name, 200);
}

function drawPath() {
  const path = [];
  for (let at = view.focus; at; at = at.parent) path.push(at);
  const shown = path.length > PATH_SHOWN + 1 ? [...path.slice(0, PATH_SHOWN), report.top] : path;
  const skipped = path.length - shown.length;
  d3.select("#path")
    .selectAll("button")
    .data(shown.reverse())
    .join("button")
    .text((context, at) => (skipped && at === 1 ? `(${skipped} more) › ` : "") + clip(context.name.short, 40))
    .on("click", (_, context) => view.change("zoom", { focus: context }));
}

function paintTree() {
  const selected = view.selected?.context ?? view.selected;
  d3.selectAll(".cell")
    .classed("dim", ({ data }) => view.filtering() && !view.passes(data.context))
    .classed("leads", ({ data }) => data.context.leads)
    .classed("selected", ({ data }) => data.context === selected);
}

function drawTree() {
  const cells = visibleCells(view.focus);
  const width = document.getElementById("tree").offsetWidth;
  d3.select("#tree")
    .style("height", `${(cells[0].height + 1) * ROW_PIXELS}px`)
    .selectAll(".cell")
    .data(cells)
    .join("div")
    .attr("class", "cell")
    .attr("data-fate", ({ data }) => data.context.fate)
    .style("background", ({ data }) => FATES[data.context.fate ?? "gap"].colour)
    .style("top", (cell) => `${cell.depth * ROW_PIXELS}px`)
    .style("left", (cell) => `${cell.x0 * 100}%`)
    .style("width", (cell) => `${(cell.x1 - cell.x0) * 100}%`)
    .text((cell) => cellLabel(cell.data.context.name.short, (cell.x1 - cell.x0) * width));
  document.getElementById("tree-frame").scrollTop = 0;
  drawPath();
  paintTree();
}

function zoomOut() {
  view.change("zoom", { focus: view.focus.parent ?? report.top });
}

const contextUnder = (event) => (event.target.matches(".cell") ? d3.select(event.target).datum().data.context : null);

d3.select("#tree")
  .on("mousemove", (event) => showTooltip(event, contextUnder(event)))
  .on("mouseleave", (event) => showTooltip(event, null))
  .on("click", (event) => {
    const context = contextUnder(event);
    if (!context) return;
    if (context === view.focus) zoomOut();
    else view.change("zoom", { focus: context });
    view.change("select", { selected: context });
  });

addEventListener("resize", drawTree);
view.on("zoom", drawTree);
view.on("select", paintTree);
view.on("filter", () => {
  // A match may be too narrow to draw, so the way to it is marked. Children come after their parents.
  for (const context of report.contexts) context.leads = false;
  for (const context of [...report.contexts].reverse()) context.parent.leads ||= context.leads || view.passes(context);
  paintTree();
});
