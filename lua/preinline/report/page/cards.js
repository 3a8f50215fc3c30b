// The facts about a context and its call: in brief in the tooltip, and in full as the selection.

const FRAMES_SHOWN = 40;
const SIZE_ORIGINS = {
  context: "as it was inlined here",
  function: "of the function's own copy",
  symbol: "from the symbol table",
  "stand-in": "a stand-in, since it owns no bytes",
};

// The innermost frames, with `spell` for each name.
function contextText(context, most = FRAMES_SHOWN, spell = (name) => name.short) {
  const frames = [];
  let callee = null;
  for (const frame of framesOf(context)) {
    if (frames.length === most) break;
    frames.unshift(spell(frame.name) + (callee ? `:${callee.site}` : ""));
    callee = frame;
  }
  return { text: frames.join(" @ "), isWhole: isOutermost(callee) };
}

function spelt(context) {
  const { text, isWhole } = contextText(context);
  return isWhole ? text : `… @ ${text}`;
}

// The fate in `--explain`'s words, with the policy's reason or the function whose budget it was.
function decisionText(study, call) {
  const fate = fateOf(study, call);
  if (fate === "budget") return `never asked: the budget of ${call.root.short} ran out first`;
  return data.why[fate] + (call.reason ? `: ${call.reason}` : "");
}

function outcomeText(study, call) {
  const cause = call.cause ? ` (${call.cause}: ${study.causes[call.cause]})` : "";
  return study.lenses.clang.kindOf(call).why + cause;
}

// What each policy, and clang, made of a context: { colour, who, text } for each.
function verdictsOn(context) {
  return report.policies.flatMap((study) => {
    const call = study.callOf(context);
    if (!call) return [];
    const who = report.policies.length > 1 ? study.label : "";
    // Each policy folds other contexts into the call, so each has its own figures.
    const size = hasSize(call) ? `, size ${amount(call.size)}` : "";
    const seen = who && ` (count ${whole(call.count)} in ${plural(call.standsFor, "context")}${size})`;
    const verdicts = [
      { colour: study.lenses.decision.kindOf(call).colour, who, text: decisionText(study, call) + seen },
    ];
    const outcome = study.lenses.clang?.kindOf(call);
    if (outcome && outcome.kind !== "no_call")
      verdicts.push({ colour: outcome.colour, text: outcomeText(study, call) });
    return verdicts;
  });
}

function drawVerdicts(parent, verdicts) {
  for (const { colour, who, text } of verdicts) {
    const line = parent.append("p").attr("class", "verdict");
    addSwatch(line, colour);
    if (who) line.append("b").text(`${who}: `);
    line.append("span").text(who ? text : capital(text));
  }
}

// A fact is [term, text, { kind, leadsTo }], where `leadsTo` is a context that a click selects.
function drawFacts(parent, facts) {
  const list = parent.append("dl");
  for (const [term, text, { kind, leadsTo } = {}] of facts.filter(Boolean)) {
    list.append("dt").text(term);
    const cell = list.append("dd").attr("class", kind);
    if (leadsTo)
      cell
        .append("button")
        .attr("class", "link")
        .text(text)
        .on("click", () => followLink(leadsTo));
    else cell.text(text);
  }
}

// The link goes with its card, so the focus must have somewhere to be.
function followLink(context) {
  reveal(context);
  document.getElementById("details").focus({ preventScroll: true });
}

function sizeText(study, call) {
  if (study.own_sizes && ASKED.includes(fateOf(study, call))) return `${amount(call.size)} by the policy's own measure`;
  const unit = call.size === 1 ? study.size_unit.slice(0, -1) : study.size_unit;
  return `${amount(call.size)} ${unit}${SIZE_ORIGINS[call.sizeFrom] ? `, ${SIZE_ORIGINS[call.sizeFrom]}` : ""}`;
}

function callFacts(call) {
  return [
    ["Count", whole(call.count)],
    hasSize(call) && ["Size", sizeText(view.study, call)],
    ["Stands for", plural(call.standsFor, "context")],
  ];
}

function contextFacts(context, call) {
  const share = call && call.count !== context.entry ? `, where the call counts ${whole(call.count)}` : "";
  const samples = context.drawn && `${whole(context.own)} own, ${whole(context.weight)} with callees`;
  return [
    ["Entered", `${plural(context.entry, "time")} in this context${share}`],
    samples && ["Samples", `${samples} (${percent(context.weight, report.top.weight)})`],
  ];
}

// How the call came to be decided as it was, with a way to each place that had a part in that.
function historyFacts(context, call) {
  const { study } = view;
  const grown = grownFrameOf(context, call);
  const cut = grown && !isOutermost(grown) && study.callOf(grown);
  const copies = call.copiesInlined + call.copiesCalled;
  return [
    call.root && [
      fateOf(study, call) === "budget" ? "Budget of" : "While growing",
      call.root.short,
      { leadsTo: grown },
    ],
    call.root && ["Depth", whole(call.depth)],
    cut && ["Cut off at", `${grown.name.short} (${study.lenses.decision.kindOf(cut).label})`, { leadsTo: grown }],
    copies && [
      "Inlined in",
      `${whole(call.copiesInlined)} of ${whole(copies)} ${copies > 1 ? "copies" : "copy"} of its caller`,
    ],
  ];
}

function drawBrief(parent, context) {
  const call = view.study.callOf(context);
  parent.append("h3").text(clip(context.name.short, 200));
  drawVerdicts(parent, verdictsOn(context));
  drawFacts(parent, [...(call ? callFacts(call) : []), ...contextFacts(context, call)]);
}

function whereInTree(context) {
  if (context.drawn) return "";
  const others = drawnSelection() ? "Another of the call's contexts is marked" : "Raise --report-limit to see it";
  return `This context is left out of the tree, which holds the ${whole(report.top.held)} heaviest. ${others}.`;
}

function drawDetails(parent, context, call) {
  const isHottest = call?.hottest === context;
  const next = call?.standsFor > 1 && drawnContextsOf(view.study, call);
  const following = next && next[next.indexOf(context) + 1];
  const { name } = context;
  if (!call && !view.study.lenses.decision) parent.append("p").text("The policies do not differ here.");
  drawVerdicts(parent, verdictsOn(context));
  drawFacts(parent, call ? [...callFacts(call), ...historyFacts(context, call)] : []);
  parent.append("h4").text(call?.standsFor > 1 && isHottest ? "Its hottest context" : "This context");
  parent.append("p").attr("class", "code").text(spelt(context));
  parent.append("p").attr("class", "note").text(whereInTree(context));
  drawFacts(parent, [
    ...contextFacts(context, call),
    call && !isHottest && ["Hottest", `entered ${plural(call.hottest.entry, "time")}`, { leadsTo: call.hottest }],
    following && ["Next hottest", `entered ${plural(following.entry, "time")}`, { leadsTo: following }],
  ]);
  const pattern = contextText(context, 2, ({ symbol }) => symbol).text + (/:\d+$/.test(name.symbol) ? ":0" : "");
  parent.append("h4").text("Names");
  drawFacts(parent, [
    name.readable !== name.short && ["In full", name.readable, { kind: "code" }],
    name.readable !== name.symbol && ["Symbol", name.symbol, { kind: "code" }],
    ["More with", `--explain ${shellWord(pattern)}`, { kind: "code" }],
  ]);
}

function drawSelection() {
  const details = d3.select("#details").text("").property("scrollTop", 0);
  d3.select("#selected").text(
    view.run ? labelOf(view.run) : clip(view.context?.name.short ?? "Nothing is selected", 200),
  );
  if (view.run) drawRun(details, view.run);
  else if (view.context) drawDetails(details, view.context, view.call);
  else
    details
      .append("p")
      .attr("class", "note")
      .text(view.study ? "Click a context, a dot or a row." : "Click a dot or a row.");
}

// In a narrow window the selection is a sheet over the foot of the page, which can be folded away.
function foldSelection(isFolded) {
  d3.select("html").classed("folded", isFolded);
  d3.select("#fold")
    .attr("aria-expanded", !isFolded)
    .text(isFolded ? "Show" : "Hide");
}

function setUpSelection() {
  d3.select("#fold").on("click", () => foldSelection(!d3.select("html").classed("folded")));
  view.on(SELECTION, () => {
    drawSelection();
    foldSelection(!view.run && !view.context);
  });
}
