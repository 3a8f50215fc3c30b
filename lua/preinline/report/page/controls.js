// The widgets that the report's views share: groups of buttons, the tooltip, the axes and selection of scatter plots,
// and a paged table. They know nothing of profiles.
//
// Each works by mouse and by keyboard. A group of controls is one stop for Tab, and the arrows move within it (a
// roving tabindex).

// How far each key moves along a list.
const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1, Home: -Infinity, End: Infinity };
const within = (at, count) => Math.max(0, Math.min(count - 1, at));

// Calls the action that a key names, unless a modifier makes the key a shortcut of the browser.
function onKeys(selection, actions) {
  selection.on("keydown", (event) => {
    const action = !event.altKey && !event.ctrlKey && !event.metaKey && actions[event.key];
    if (!action) return;
    event.preventDefault();
    action(event);
  });
}

// Returns the actions for the keys that move along a list.
const stepping = (move) => Object.fromEntries(Object.entries(STEPS).map(([key, step]) => [key, () => move(step)]));

// Fills `group` with a button for each item, and keeps the focus if it was there. The arrows move among them.
function drawButtons(group, items, { draw, isPressed, press }) {
  const hadFocus = group.node().contains(document.activeElement) && d3.select(document.activeElement).datum();
  const buttons = group.text("").selectAll("button").data(items).join("button");
  const current = items.includes(hadFocus) ? hadFocus : (items.find(isPressed) ?? items[0]);
  buttons.attr("aria-pressed", isPressed).attr("tabindex", (item) => (item === current ? 0 : -1));
  buttons.on("click", (_, item) => press(item)).call(draw);
  const nodes = buttons.nodes();
  onKeys(
    group,
    stepping((step) => nodes[within(nodes.indexOf(document.activeElement) + step, nodes.length)].focus()),
  );
  if (hadFocus) nodes[items.indexOf(current)]?.focus({ preventScroll: true });
}

// Scrolls a frame, and nothing around it, until `element` is in sight below the first `covered` pixels.
function scrollWithin(frame, element, covered = 0) {
  const [outer, inner] = [frame.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top + covered || inner.bottom > outer.bottom) {
    frame.scrollTop += inner.top - outer.top - Math.max(covered, (outer.height - inner.height) / 2);
  }
}

const addNote = (parent, text) => parent.append("p").attr("class", "note").text(text);

function addSwatch(selection, colour) {
  return selection.append("span").attr("class", "swatch").style("background", colour);
}

// The first click of a double click redraws or scrolls the page, so the second would land on something else. It counts
// only where repeated clicks have a meaning: on a pager's button, or in a plot.
let repeatable = null;
addEventListener(
  "click",
  (event) => {
    const control = event.target.closest(".pager, .plot");
    if (event.detail < 2) repeatable = control;
    else if (!control || control !== repeatable) event.stopPropagation();
  },
  true,
);

// A tooltip describes what lay under the pointer when it last moved, so it goes whenever that may have changed.
const hideTooltip = () => d3.select("#tooltip").property("hidden", true).text("");
for (const type of ["click", "keydown", "scroll", "resize"]) addEventListener(type, hideTooltip, true);

// Shows a tooltip as the pointer moves over `selection`. `draw(tooltip, event)` may leave it empty.
function addTooltip(selection, draw) {
  const tooltip = d3.select("#tooltip");
  selection.on("mouseleave", hideTooltip);
  selection.on("mousemove", (event) => {
    draw(tooltip.text(""), event);
    const { width, height } = tooltip.property("hidden", !tooltip.text()).node().getBoundingClientRect();
    const left = Math.min(event.clientX + 14, innerWidth - width - 20);
    const top = event.clientY + height + 24 > innerHeight ? event.clientY - height - 10 : event.clientY + 16;
    tooltip.style("left", `${Math.max(0, left)}px`).style("top", `${Math.max(0, top)}px`);
  });
}

// The pixels around a plot, and how near the pointer must come to a dot.
const MARGIN = { left: 64, right: 14, top: 12, bottom: 38 };
const REACH_PIXELS = 12;

// Empties a plot, and draws its axes. Each has a `scale`, which gets its range here, a `title`, and perhaps `ticks`.
function drawAxes(svg, x, y) {
  const { width, height } = svg.node().getBoundingClientRect();
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const drawAxis = (make, { scale, ticks = null, format }, range, length, transform) => {
    const count = Math.max(2, Math.abs(range[1] - range[0]) / 90); // About one tick for every 90 pixels.
    const axis = make(scale.range(range)).ticks(count).tickValues(ticks).tickFormat(format);
    svg.append("g").attr("transform", transform).call(axis.tickSize(-length).tickPadding(6));
  };
  const title = (text, transform) =>
    svg.append("text").attr("transform", transform).attr("text-anchor", "middle").text(text);
  svg.text("");
  drawAxis(d3.axisBottom, x, [MARGIN.left, right], bottom - MARGIN.top, `translate(0,${bottom})`);
  drawAxis(d3.axisLeft, y, [bottom, MARGIN.top], right - MARGIN.left, `translate(${MARGIN.left},0)`);
  title(x.title, `translate(${(MARGIN.left + right) / 2},${height - 4})`);
  title(y.title, `translate(11,${bottom / 2}) rotate(-90)`);
  return { width, height, right, bottom };
}

// Draws a dashed line across a plot, at `y` or else at `x`.
function drawLevel(svg, { right, bottom }, { x, y }, label) {
  const level = svg.append("g").attr("class", "level");
  level
    .append("line")
    .attr("x1", x ?? MARGIN.left)
    .attr("x2", x ?? right)
    .attr("y1", y ?? MARGIN.top)
    .attr("y2", y ?? bottom);
  const endsThere = x === undefined || x > right / 2;
  const text = level
    .append("text")
    .attr("text-anchor", endsThere ? "end" : "start")
    .text(label);
  text.attr("x", (x ?? right) + (endsThere ? -4 : 4)).attr("y", (y ?? MARGIN.top + 14) - 4);
}

// Rings the selected dots of a plot, of which there is one or none, and returns the rings.
function drawRings(svg, dots, radius) {
  const rings = svg.selectAll(".ring").data(dots).join("circle").attr("class", "ring").attr("r", radius);
  return rings.attr("cx", (dot) => dot.x).attr("cy", (dot) => dot.y);
}

const distanceFrom = (place) => (dot) => Math.hypot(dot.x - place.x, dot.y - place.y);

// Returns the dots within a pixel of the one nearest to the pointer, nearest first, if that is in reach.
function dotsNear(event, dots) {
  const [x, y] = d3.pointer(event);
  const nearest = d3.least(dots, distanceFrom({ x, y }));
  if (!nearest || distanceFrom({ x, y })(nearest) > REACH_PIXELS) return [];
  return d3.sort(
    dots.filter((dot) => distanceFrom(nearest)(dot) < 1),
    distanceFrom({ x, y }),
  );
}

// Lets the pointer and the arrows choose among `dots()`. Where several dots lie in one place, each further click
// selects the next.
function makePlotSelectable(svg, { dots, selected, select, describe }) {
  const move = (key, step) => () => {
    const [all, from] = [dots(), selected()];
    const ahead = all.includes(from) && all.filter((dot) => (dot[key] - from[key]) * step >= 1);
    const next = ahead ? d3.least(ahead, distanceFrom(from)) : all[0];
    if (next) select(next);
  };
  onKeys(svg, { ArrowLeft: move("x", -1), ArrowRight: move("x", 1), ArrowUp: move("y", -1), ArrowDown: move("y", 1) });
  addTooltip(svg, (tooltip, event) => {
    const near = dotsNear(event, dots());
    if (near[0]) describe(tooltip, near.includes(selected()) ? selected() : near[0]);
    if (near[1]) addNote(tooltip, `${whole(near.length)} lie here; click again for the next.`);
  });
  svg.on("click", (event) => {
    const near = dotsNear(event, dots());
    if (near.length) select(near[(near.indexOf(selected()) + 1) % near.length]);
  });
}

const PAGE_ROWS = 50; // Rows that wrap are slow to lay out, and each search draws them anew.

// Adds a table that shows a page of its items at a time, and turns to the selected one.
// A column is { title, kind, text } or, in place of `text`, `draw(cell, item)`.
function pagedTable(section, { columns, selected, select }) {
  const frame = section.append("div").attr("class", "scroll").attr("tabindex", -1);
  const table = frame.append("table");
  const foot = section.append("div").attr("class", "foot");
  const [range, pager] = [foot.append("span").attr("class", "range"), foot.append("span").attr("class", "pager")];
  const note = addNote(section, "");
  const heads = table.append("thead").append("tr").selectAll("th").data(columns).join("th");
  heads.attr("class", (column) => column.kind).text((column) => column.title);
  const body = table.append("tbody");
  let [items, page] = [[], 0];

  function mark() {
    const rows = body.selectAll("tr").attr("aria-selected", (item) => item === selected());
    const current = rows.filter((item) => item === selected()).node();
    rows.attr("tabindex", (_, at, nodes) => (nodes[at] === (current ?? nodes[0]) ? 0 : -1));
    if (current) scrollWithin(frame.node(), current, heads.node().offsetHeight);
    return current;
  }
  function turnTo(wanted) {
    page = within(wanted, Math.ceil(items.length / PAGE_ROWS));
    const [first, shown] = [page * PAGE_ROWS, items.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS)];
    const rows = body
      .text("")
      .selectAll("tr")
      .data(shown)
      .join("tr")
      .on("click", (_, item) => choose(item));
    for (const { title, kind, text, draw } of columns) {
      const cells = rows.append("td").attr("class", kind).attr("data-title", title);
      if (text) cells.text(text);
      else cells.each((item, at, nodes) => draw(d3.select(nodes[at]), item));
    }
    frame.property("hidden", !items.length).property("scrollTop", 0);
    range.text(items.length ? `${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(items.length)}` : "");
    drawButtons(pager, items.length > PAGE_ROWS ? ["Next", "Previous"] : [], {
      draw: (buttons) =>
        buttons.text(String).attr("aria-disabled", (name) => !items[first + (name === "Next" ? PAGE_ROWS : -1)]),
      isPressed: () => null,
      press: (name) => turnTo(page + (name === "Next" ? 1 : -1)),
    });
    mark();
  }
  function follow() {
    const wanted = Math.floor(items.indexOf(selected()) / PAGE_ROWS);
    if (wanted >= 0 && wanted !== page) turnTo(wanted);
    else mark();
  }
  function rewind() {
    if (page > 0) turnTo(0);
    frame.property("scrollTop", 0);
    mark();
  }
  function choose(item) {
    select(item);
    const row = mark();
    row?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: "nearest" });
  }
  const move = (step) =>
    choose(items[within(items.indexOf(d3.select(document.activeElement).datum()) + step, items.length)]);
  onKeys(body, {
    ...stepping(move),
    PageUp: () => move(-10),
    PageDown: () => move(10),
    Enter: () => move(0),
    " ": () => move(0),
  });

  function show(newItems, remark) {
    items = newItems;
    note.text(remark);
    turnTo(Math.floor(items.indexOf(selected()) / PAGE_ROWS));
  }
  return { show, follow, rewind };
}
