// Draws the input's calling contexts as an icicle graph: a flame graph with its root at the top. A cell's width is its
// context's samples with callees, and its colour is the kind of its call, such as inlined or declined. So a reader sees
// at once what was decided where the time goes.
//
// A page may hold tens of thousands of contexts, so only the cells that are wide enough to see become elements, along
// with those on the path to the selection.

const ROW_PIXELS = 19;
const MAX_ROWS = 300;
const MIN_SHARE = 1 / 1000; // A cell is drawn if it has this share of the width.
const LETTER_PIXELS = 6; // About the width of a letter in a label.
const CRUMB_PIXELS = 140; // The breadcrumb trail above the tree has one line, with a frame for each such width.

function visibleCells(focus, selected) {
  const minWeight = focus.weight * MIN_SHARE;
  const wanted = new Set(framesOf(selected));
  const root = d3.hierarchy({ context: focus, row: 0 }, ({ context, row }) =>
    context.below
      .filter((child) => row + 1 < MAX_ROWS && (child.weight >= minWeight || wanted.has(child)))
      .map((child) => ({ context: child, row: row + 1 })),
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
  const path = [...framesOf(view.focus)];
  const shown = Math.max(2, Math.floor(document.getElementById("path").clientWidth / CRUMB_PIXELS));
  const skipped = Math.max(0, path.length - shown);
  drawButtons(d3.select("#path"), [report.top, ...path.slice(0, shown).reverse()], {
    draw: (buttons) =>
      buttons
        .attr("title", ({ name }) => clip(name.short, 200))
        .text(({ name }, at) => (skipped && at === 1 ? `(${skipped} more) › ` : "") + clip(name.short, 40)),
    isPressed: (context) => context === view.focus,
    press: (focus) => view.change({ focus }),
  });
}

// A match may be too narrow to draw, so its callers are flagged. Children come after their parents in the list, so one
// backward pass carries each flag up to the root.
function flagPathsToMatches() {
  for (const context of report.contexts) context.leads = false;
  for (let at = view.filtering ? report.top.held - 1 : -1; at >= 0; at--) {
    const context = report.contexts[at];
    context.parent.leads ||= context.leads || view.passes(context);
  }
}

function drawTreeNote(selected, isDrawn) {
  const leftOut = data.contexts.left_out;
  const share = d3.format(".2~%")(1 - d3.sum(data.contexts.own) / (report.top.weight || 1));
  const where = selected ? "not in this part of the tree" : "left out of the tree";
  d3.select("#tree-away").text(
    view.context && !isDrawn ? `${clip(view.context.name.short, 200)} is selected, but ${where}.` : "",
  );
  d3.select("#tree-note").text(
    leftOut
      ? `The tree holds the ${plural(report.top.held, "heaviest context")}. The rest have ${share} of the samples.`
      : "",
  );
}

function drawTree() {
  const selected = drawnSelection();
  const cells = visibleCells(view.focus, selected);
  const frame = document.getElementById("tree-frame");
  const width = frame.clientWidth;
  const callOf = (cell) => view.callList.callOf(cell.data.context);
  const kindOf = (cell) => callOf(cell) && view.colouring.kindOf(callOf(cell));
  const isDim = ({ data: { context } }) => context !== report.top && view.filtering && !view.passes(context);
  const drawn = d3
    .select("#tree")
    .style("height", `${(cells[0].height + 1) * ROW_PIXELS}px`)
    .selectAll(".cell")
    .data(cells)
    .join("div")
    .attr("class", (cell) => (isDim(cell) || !kindOf(cell) ? "cell dim" : "cell"))
    .classed("leads", (cell) => cell.data.context.leads && isDim(cell))
    .classed("kin", (cell) => view.call && callOf(cell) === view.call)
    .classed("selected", (cell) => cell.data.context === selected)
    .attr("data-kind", (cell) => kindOf(cell)?.kind)
    .attr("style", (cell) => {
      const place = `top:${cell.depth * ROW_PIXELS}px;--left:${cell.x0 * 100}%;width:${(cell.x1 - cell.x0) * 100}%`;
      return `${place};--colour:${kindOf(cell)?.colour ?? COLOURS.grey}`;
    })
    .text((cell) => cellLabel(cell.data.context.name.short, (cell.x1 - cell.x0) * width));
  drawTreeNote(selected, !drawn.filter(".selected").empty());
}

// The arrows go to the caller, the heaviest callee or a sibling, and zoom out as far as it takes to show that.
function stepInTree(choose) {
  const from = drawnSelection();
  const context = from ? choose(from) : view.focus === report.top ? view.focus.below[0] : view.focus;
  if (!context || context === report.top) return;
  const frames = [...framesOf(context), report.top];
  const isShown = frames.slice(0, MAX_ROWS).includes(view.focus);
  view.change({ context, run: null, focus: isShown ? view.focus : context.parent });
}

function setUpTree() {
  const frame = d3.select("#tree-frame");
  const under = (event) => (event.target.matches(".cell") ? d3.select(event.target).datum().data.context : report.top);
  const sibling = (step) => () => stepInTree((from) => from.parent.below[from.parent.below.indexOf(from) + step]);
  onKeys(frame, {
    ArrowUp: () => stepInTree((from) => from.parent),
    ArrowDown: () => stepInTree((from) => from.below[0]),
    ArrowLeft: sibling(-1),
    ArrowRight: sibling(1),
    Enter: () => view.change({ focus: drawnSelection() ?? view.focus }),
    Backspace: () => view.change({ focus: view.focus.parent ?? report.top }),
  });
  addTooltip(frame, (tooltip, event) => under(event) !== report.top && drawBrief(tooltip, under(event)));
  frame.on("click", (event) => {
    const context = under(event);
    if (context !== report.top) view.change({ context, run: null, focus: context });
  });

  for (const draw of [drawPath, drawTree]) addEventListener("resize", draw);
  view.on(FILTER, flagPathsToMatches);
  view.on(["focus"], () => {
    frame.property("scrollTop", 0);
    drawPath();
  });
  view.on(SELECTION, () => view.hasSelection || frame.property("scrollTop", 0));
  view.on([...FILTER, ...SELECTION, "focus"], drawTree);
}
