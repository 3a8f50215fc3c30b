// The report's scatter plot of each call's count against its callee's size, which shows the boundary between the calls
// that an inlining policy accepts and those that it declines. Dashed lines mark the profile's hot and cold thresholds.
//
// There may be tens of thousands of dots, so they are painted on a canvas. The axes and the ring around the selected
// call are in an SVG above it.

// Returns an axis that is logarithmic, but has a place for 0.
function countAxis(calls, key, title, maxTicks) {
  const max = Math.max(10, d3.max(calls, (call) => call[key]) ?? 0) * 1.5;
  const powers = d3.range(1, Math.log10(max), Math.ceil(Math.log10(max) / maxTicks));
  const ticks = [0, ...powers.map((power) => 10 ** power)];
  return { title, ticks, scale: d3.scaleSymlog().domain([-0.25, max]), format: d3.format("~s") };
}

// Paints the calls that are filtered out faintly, and the others over them. The calls come hottest first, and each pass
// paints only the first at each pixel.
function drawDots(calls, { width, height }) {
  const canvas = d3
    .select("#plot canvas")
    .attr("width", width * devicePixelRatio)
    .attr("height", height * devicePixelRatio);
  const pen = canvas.node().getContext("2d");
  const radius = calls.length > 2000 ? 2 : 3.5;
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const passing of [false, true]) {
    const painted = new Set();
    pen.globalAlpha = passing ? 0.8 : 0.08;
    for (const call of calls) {
      const pixel = Math.round(call.x) * 1e4 + Math.round(call.y); // One key for both, as y is below 10,000.
      if (Boolean(call.fit) !== passing || painted.has(pixel)) continue;
      painted.add(pixel);
      pen.fillStyle = view.colouring.kindOf(call).colour;
      pen.beginPath();
      pen.arc(call.x, call.y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

function drawRing() {
  const selected = view.call && hasSize(view.call) ? [view.call] : [];
  drawRings(d3.select("#plot svg"), selected, 7).style("fill", (call) => view.colouring.kindOf(call).colour);
}

// Accounts for every call that the legend counts, of the chosen kind or of all: it is a dot, or has no size, or is not
// on the page.
function plotNote() {
  const { colouring, kind, matches } = view;
  const dots = matches.filter(hasSize).length;
  const sizeless = matches.length - dots;
  const held = view.callList.calls.filter((call) => !kind || colouring.kindOf(call) === kind).length;
  const leftOut = (kind?.calls ?? colouring.total()) - held;
  const notes = [
    `${plural(dots, "dot")}.`,
    sizeless &&
      `No dot for ${whole(sizeless)} with no size (a gap, an outermost function or a dropped call): see the tables.`,
    leftOut && `The page leaves out ${plural(leftOut, "colder call")}${view.query ? ", which were not searched" : ""}.`,
  ];
  return notes.filter(Boolean).join(" ");
}

function drawPlot() {
  const { callList } = view;
  const svg = d3.select("#plot svg");
  const calls = callList.calls.filter(hasSize);
  const [x, y] = [countAxis(calls, "size", `size in ${callList.size_unit}`, 6), countAxis(calls, "count", "count", 10)];
  const box = drawAxes(svg, x, y);
  for (const call of calls) {
    call.x = x.scale(Math.max(0, call.size));
    call.y = y.scale(call.count);
  }
  for (const name of callList.hot === callList.cold ? ["hot"] : ["hot", "cold"]) {
    if (y.scale(callList[name]) >= MARGIN.top)
      drawLevel(svg, box, { y: y.scale(callList[name]) }, `${name} ${whole(callList[name])}`);
  }
  drawDots(calls, box);
  drawRing();
  d3.select("#plot-note").text(plotNote());
}

function setUpPlot() {
  makePlotSelectable(d3.select("#plot svg"), {
    dots: () => view.matches.filter(hasSize),
    selected: () => view.call,
    select: (call) => reveal(call.match),
    describe: (tooltip, call) => drawBrief(tooltip, call.match),
  });
  addEventListener("resize", drawPlot);
  view.on(FILTER, drawPlot);
  view.on(SELECTION, drawRing);
}
