// Count against size. The dots go on a canvas, since there may be tens of thousands.

const MARGIN = { left: 52, right: 12, top: 10, bottom: 36 };
const REACH_PIXELS = 12;

// Logarithmic, but with a place for 0.
function plotAxis(key, range, makeAxis, length) {
  const most = Math.max(10, d3.max(report.calls, (call) => call[key]) ?? 0);
  const scale = d3.scaleSymlog([-0.25, most * 1.5], range);
  const step = Math.ceil(Math.log10(most) / 10);
  const ticks = [0, ...d3.range(1, Math.log10(most * 1.5), step).map((power) => 10 ** power)];
  return [scale, makeAxis(scale).tickValues(ticks).tickFormat(d3.format("~s")).tickSize(-length).tickPadding(6)];
}

function drawDots(width, height) {
  const canvas = d3.select("#plot canvas").attr("width", width * devicePixelRatio).attr("height", height * devicePixelRatio);
  const pen = canvas.node().getContext("2d");
  const radius = report.calls.length > 2000 ? 2 : 3.5;
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const passing of [false, true]) {
    pen.globalAlpha = passing ? 0.7 : 0.06;
    for (const call of report.calls.filter((each) => view.passes(each) === passing)) {
      pen.fillStyle = FATES[call.fate].colour;
      pen.beginPath();
      pen.arc(call.x, call.y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}

function drawRing() {
  const call = view.selected?.call ?? view.selected;
  d3.select("#plot svg")
    .selectAll("circle")
    .data(call?.x === undefined ? [] : [call])
    .join("circle")
    .attr("r", 6)
    .attr("cx", (each) => each.x)
    .attr("cy", (each) => each.y);
}

function drawPlot() {
  const { width, height } = document.getElementById("plot").getBoundingClientRect();
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const [x, xAxis] = plotAxis("size", [MARGIN.left, right], d3.axisBottom, bottom - MARGIN.top);
  const [y, yAxis] = plotAxis("count", [bottom, MARGIN.top], d3.axisLeft, right - MARGIN.left);
  for (const call of report.calls) Object.assign(call, { x: x(Math.max(0, call.size)), y: y(call.count) });

  const svg = d3.select("#plot svg").text("");
  const label = (parent, text, transform, anchor) =>
    parent.append("text").attr("transform", transform).attr("text-anchor", anchor).text(text);
  svg.append("g").attr("transform", `translate(0,${bottom})`).call(xAxis);
  svg.append("g").attr("transform", `translate(${MARGIN.left},0)`).call(yAxis);
  label(svg, `size in ${report.summary.size_unit}`, `translate(${(MARGIN.left + right) / 2},${height - 3})`, "middle");
  label(svg, "count", `translate(11,${bottom / 2}) rotate(-90)`, "middle");
  for (const name of report.summary.hot === report.summary.cold ? ["hot"] : ["hot", "cold"]) {
    const at = y(report.summary[name]);
    if (!(at >= MARGIN.top)) continue;
    const level = svg.append("g").attr("class", "level");
    level.append("line").attr("x1", MARGIN.left).attr("x2", right).attr("y1", at).attr("y2", at);
    label(level, `${name} ${whole(report.summary[name])}`, `translate(${right - 2},${at - 4})`, "end");
  }
  drawDots(width, height);
  drawRing();
}

function callNear(event) {
  const [x, y] = d3.pointer(event);
  const distance = (call) => (view.passes(call) ? Math.hypot(call.x - x, call.y - y) : Infinity);
  const call = d3.least(report.calls, distance);
  return call && distance(call) <= REACH_PIXELS ? call : null;
}

d3.select("#plot svg")
  .on("mousemove", (event) => showTooltip(event, callNear(event)))
  .on("mouseleave", (event) => showTooltip(event, null))
  .on("click", (event) => callNear(event) && reveal(callNear(event)));

addEventListener("resize", drawPlot);
view.on("filter", drawPlot);
view.on("select", drawRing);
