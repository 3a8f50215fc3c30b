// Count against size, with a dot for each call that has a size. They go on a canvas, since there may be very many.

// Logarithmic, but with a place for 0.
function countAxis(calls, key, title, mostTicks) {
  const most = Math.max(10, d3.max(calls, (call) => call[key]) ?? 0) * 1.5;
  const powers = d3.range(1, Math.log10(most), Math.ceil(Math.log10(most) / mostTicks));
  const ticks = [0, ...powers.map((power) => 10 ** power)];
  return { title, ticks, scale: d3.scaleSymlog().domain([-0.25, most]), format: d3.format("~s") };
}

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
      const pixel = Math.round(call.x) * 1e4 + Math.round(call.y);
      if (Boolean(call.fit) !== passing || painted.has(pixel)) continue;
      painted.add(pixel);
      pen.fillStyle = view.lens.kindOf(call).colour;
      pen.beginPath();
      pen.arc(call.x, call.y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

function drawRing() {
  const rings = d3
    .select("#plot svg")
    .selectAll(".ring")
    .data(view.call && hasSize(view.call) ? [view.call] : []);
  rings
    .join("circle")
    .attr("class", "ring")
    .attr("r", 7)
    .attr("cx", (call) => call.x)
    .attr("cy", (call) => call.y)
    .style("fill", (call) => view.lens.kindOf(call).colour);
}

function drawPlot() {
  const { study } = view;
  const svg = d3.select("#plot svg");
  const calls = study.calls.filter(hasSize);
  const [x, y] = [countAxis(calls, "size", `size in ${study.size_unit}`, 6), countAxis(calls, "count", "count", 10)];
  const box = drawAxes(svg, x, y);
  for (const call of calls) {
    call.x = x.scale(Math.max(0, call.size));
    call.y = y.scale(call.count);
  }
  for (const name of study.hot === study.cold ? ["hot"] : ["hot", "cold"]) {
    if (y.scale(study[name]) >= MARGIN.top)
      drawLevel(svg, box, { y: y.scale(study[name]) }, `${name} ${whole(study[name])}`);
  }
  drawDots(calls, box);
  drawRing();
  const leftOut = view.lens.tally() - study.calls.length;
  const dots = plural(view.matches.filter(hasSize).length, "dot");
  d3.select("#plot-note").text(
    leftOut ? `${dots}. The page leaves out ${plural(leftOut, "colder call")}.` : `${dots}.`,
  );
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
