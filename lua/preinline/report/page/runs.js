// The report's view of an experiment (`compare`, `sweep` or `tune`): a scatter plot of its runs, and a table of them.
// Each run is one policy with one set of parameters, and the view shows what each trades, such as code size for speed.
//
// The reader chooses the two axes among the measured figures, the parameters and what the policy decided. Stars mark
// the runs on the Pareto front, or a tuning's winner. Bars show the spread of repeated measurements.

const RUN_KINDS = {
  winner: { colour: COLOURS.green, label: "winner" },
  best: { colour: COLOURS.green, label: "best: no other run beats it on all figures" },
  baseline: { colour: COLOURS.blue, label: "baseline" },
  missed: { colour: COLOURS.orange, label: "misses a limit" },
  failed: { colour: COLOURS.red, label: "failed" },
  other: { colour: COLOURS.grey, label: "other runs" },
};

function kindOfRun(run) {
  const { runs, winner } = report.experiment;
  if (run === runs[winner - 1]) return RUN_KINDS.winner;
  if (run.error) return RUN_KINDS.failed;
  return RUN_KINDS[run.baseline ? "baseline" : run.pareto ? "best" : run.missed?.length ? "missed" : "other"];
}

// Returns a run's label with spaces between its settings, so that a line does not wrap inside a number.
const labelOf = (run) => run.label.replace(/,(?=[\w.]+=)/g, ", ");
const isBest = (run) => Boolean(run.pareto) || kindOfRun(run) === RUN_KINDS.winner;

// Returns what can go on an axis: the measured figures, the parameters, and what the policy decided.
function listQuantities() {
  const { runs, figures, varied, maximize } = report.experiment;
  const decided = (value) => (run) => (run.policy ? value(run) : undefined);
  const quantities = [
    ...figures.map((name) => ({
      name,
      figure: name,
      hint: maximize.includes(name) ? "more is better" : "less is better",
      of: (run) => run.measured?.[name],
    })),
    ...varied.map((name) => ({ name, of: (run) => run.params[name] })),
    { name: "marked size", of: decided((run) => run.growth), text: (value) => `×${value.toFixed(2)}` },
    {
      name: "call counts inlined",
      of: decided((run) => run.call_count_inlined / (run.call_count || 1)),
      text: (value) => percent(value, 1),
    },
  ];
  return quantities.filter(({ of }) => runs.some((run) => of(run) !== undefined));
}

// Formats a measured figure with its spread, and its change from the first run's. As on the command line, the change is
// in brackets if the two runs' spreads overlap, since it may then be noise.
function figureText(run, name) {
  const [value, first] = [run.measured?.[name], report.experiment.runs[0]];
  const [spread, base] = [run.spread?.[name], first.measured?.[name]];
  if (value === undefined) return "";
  const half = spread ? (spread.high - spread.low) / 2 : 0;
  const range = half ? ` ±${value ? percent(half, Math.abs(value)) : amount(half)}` : "";
  if (run === first || !base) return amount(value) + range;
  const [own, other] = [spread ?? { low: value, high: value }, first.spread?.[name] ?? { low: base, high: base }];
  const change = d3.format("+.1%")((value - base) / Math.abs(base));
  const isNoise = value !== base && own.low <= other.high && other.low <= own.high;
  return `${amount(value)}${range}  ${isNoise ? `(${change})` : change}`;
}

function remarkOn(run) {
  const remarks = [
    isBest(run) && (run.pareto ? "best" : "winner"),
    run.baseline && "baseline",
    run.error && `failed: ${run.error}`,
    run.missed?.length && `misses ${run.missed.join(" and ")}`,
    run.again?.failure,
    run.same_as && `same profile as ${labelOf(report.experiment.runs[run.same_as - 1])}`,
  ];
  return remarks.filter(Boolean).join("; ");
}

// Fills the tooltip or the selection panel with a run's facts.
function drawRun(parent, run) {
  const again = Object.entries(run.again?.measured ?? {}).map(([name, value]) => `${name} ${amount(value)}`);
  const settings = Object.entries(run.params).map(([name, value]) => `--set ${shellWord(`${name}=${value}`)}`);
  drawVerdicts(parent, remarkOn(run) ? [{ colour: kindOfRun(run).colour, text: remarkOn(run) }] : []);
  drawFacts(parent, [
    ...report.experiment.figures.map((name) => run.measured?.[name] !== undefined && [name, figureText(run, name)]),
    run.again?.measured && ["Measured again", again.join(", ")],
    run.policy && [
      "Inlined",
      `${plural(run.inlined, "call")}, with ${percent(run.call_count_inlined, run.call_count)} of all call counts`,
    ],
    run.policy && ["Marked size", `×${run.growth.toFixed(2)}`],
    settings.length && ["Run it with", settings.join(" "), { kind: "code" }],
    run.profile && ["Profile", run.profile, { kind: "code" }],
  ]);
}

// Returns an axis for a quantity. It is logarithmic if the values span over two decades, and has one position for each
// value if some are not numbers.
function runAxis(quantity, dots) {
  if (dots.some((run) => typeof quantity.of(run) !== "number")) {
    const scale = d3.scalePoint().domain(dots.map(quantity.of)).padding(0.5);
    return { scale, format: (value) => clip(String(value), 12), limits: [], title: quantity.name };
  }
  const limits = report.experiment.limits.filter(({ name, bound }) => name === quantity.figure && bound !== undefined);
  const values = dots.flatMap((run) => Object.values(run.spread?.[quantity.figure] ?? { value: quantity.of(run) }));
  const [low = 0, high = 0] = d3.extent([...values, ...limits.map(({ bound }) => bound)]);
  const margin = (high - low) * 0.08 || Math.abs(high) * 0.01 || 1;
  const isWide = low > 0 && high > low * 100;
  const scale = isWide
    ? d3.scaleLog().domain([low / 1.5, high * 1.5])
    : d3.scaleLinear().domain([low - margin, high + margin]);
  const ticks = isWide ? scale.ticks(5).filter((tick) => /^1e/.test(tick.toExponential())) : undefined;
  const format = quantity.text ?? ((value) => (Math.abs(value) >= 1e4 ? d3.format(".5~s")(value) : amount(value)));
  return { scale, ticks, format, limits, title: quantity.hint ? `${quantity.name} (${quantity.hint})` : quantity.name };
}

function runsNote(dots) {
  const { runs, figures } = report.experiment;
  if (runs.every((run) => run.error)) return "Every run failed, so none is marked as best.";
  if (!figures.length) return "Nothing was measured, so no run is marked as best: give --measure.";
  const missing = runs.length - dots.length;
  return missing ? `${plural(missing, "run")} without these figures cannot be drawn.` : "";
}

// Draws the plot, and returns the runs that have both quantities, each with its `x` and `y`.
function drawRunsPlot(across, up) {
  const svg = d3.select("#runs-plot svg");
  const dots = report.experiment.runs.filter((run) => [across, up].every(({ of }) => of(run) !== undefined));
  const [x, y] = [runAxis(across, dots), runAxis(up, dots)];
  const box = drawAxes(svg, x, y);
  for (const limit of x.limits) drawLevel(svg, box, { x: x.scale(limit.bound) }, limit.text);
  for (const limit of y.limits) drawLevel(svg, box, { y: y.scale(limit.bound) }, limit.text);
  for (const run of dots) Object.assign(run, { x: x.scale(across.of(run)), y: y.scale(up.of(run)) });

  const marks = svg
    .selectAll(".run")
    .data(d3.sort(dots, isBest))
    .join("g")
    .attr("class", "run")
    .classed("best", isBest);
  marks
    .append("path")
    .attr("class", "spread")
    .attr("d", (run) => {
      const [wide, tall] = [run.spread?.[across.figure], run.spread?.[up.figure]];
      const bar = wide ? `M${x.scale(wide.low)},${run.y}H${x.scale(wide.high)}` : "";
      return bar + (tall ? `M${run.x},${y.scale(tall.low)}V${y.scale(tall.high)}` : "");
    });
  marks
    .append("path")
    .attr("class", "dot")
    .attr("transform", (run) => `translate(${run.x},${run.y})`)
    .attr("fill", (run) => kindOfRun(run).colour)
    .attr("d", (run) => (isBest(run) ? STAR : DISC));
  drawRings(svg, dots.includes(view.run) ? [view.run] : [], 12);

  d3.select("#runs-note").text(runsNote(dots));
  return dots;
}

// The SVG paths of the dots: a disc of radius 5, and a five-pointed star with the radii 10 and 4.
const DISC = "M-5,0a5,5 0 1,0 10,0a5,5 0 1,0 -10,0";
const STAR =
  "M0,-10L2.351,-3.236L9.511,-3.09L3.804,1.236L5.878,8.09L0,4L-5.878,8.09L-3.804,1.236L-9.511,-3.09L-2.351,-3.236Z";

// Returns the quantities that the plot starts with, as [across, up]. A tuning plots its goal against its first limit.
// Any other experiment plots its first two figures, or its only figure against a parameter.
function firstAxes(quantities) {
  const { goal, limits, figures } = report.experiment;
  const named = (figure) => figure && quantities.find((quantity) => quantity.figure === figure);
  const up = named(goal) ?? named(figures[1] ?? figures[0]) ?? quantities.at(-1);
  const wanted = [
    named(limits.find(({ name }) => name !== goal)?.name),
    !figures.length && quantities.at(-2),
    ...quantities,
  ];
  return [wanted.find((quantity) => quantity && quantity !== up) ?? up, up];
}

function setUpRuns() {
  const { runs, figures } = report.experiment;
  const quantities = listQuantities();
  const select = (run) => view.change({ run, context: null });
  const first = firstAxes(quantities);
  const choose = (axis, at) => {
    const chosen = quantities.find(({ name }) => name === view[axis]) ?? first[at];
    const picker = d3.select(`#${axis}`).on("change", (event) => view.change({ [axis]: event.target.value }));
    picker
      .selectAll("option")
      .data(quantities)
      .join("option")
      .text(({ name }) => name)
      .property("selected", (each) => each === chosen);
    return chosen;
  };
  let dots = [];
  function draw() {
    if (quantities.length) dots = drawRunsPlot(...["across", "up"].map(choose));
  }
  makePlotSelectable(d3.select("#runs-plot svg"), {
    dots: () => dots,
    selected: () => view.run,
    select,
    describe: (tooltip, run) => tooltip.call((parent) => parent.append("h3").text(labelOf(run))).call(drawRun, run),
  });

  const present = Object.values(RUN_KINDS).filter(
    (kind) => (figures.length || kind !== RUN_KINDS.other) && runs.some((run) => kindOfRun(run) === kind),
  );
  const keys = d3.select("#runs-legend").selectAll("span").data(present).join("span");
  addSwatch(keys, (kind) => kind.colour);
  keys.append("span").text((kind) => (kind.colour === COLOURS.green ? `★ ${kind.label}` : kind.label));

  const decided = quantities.filter((quantity) => quantity.text);
  const table = pagedTable(d3.select("#runs"), {
    columns: [
      { title: "Run", kind: "name", text: (run) => (isBest(run) ? `★\u00a0${labelOf(run)}` : labelOf(run)) },
      ...figures.map((name) => ({ title: name, kind: "number", text: (run) => figureText(run, name) })),
      ...decided.map(({ name, of, text }) => ({
        title: capital(name),
        kind: "number",
        text: (run) => (run.policy ? text(of(run)) : ""),
      })),
      { title: "Remarks", kind: "remarks", text: remarkOn },
    ],
    selected: () => view.run,
    select,
  });
  table.show(runs, "");
  addEventListener("resize", draw);
  view.on(["run", "across", "up"], draw);
  view.on(["run", "context"], () => (view.hasSelection ? table.follow() : table.rewind()));
}
