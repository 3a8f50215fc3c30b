// Describes one context and its call: briefly in the tooltip, and in full in the report's selection panel.
//
// A card gives what each inlining policy decided and why (the call's fate), what clang did, the call's count and size,
// and links to the contexts that had a part in the decision. runs.js fills the same panel for a run of an experiment.

const MAX_FRAMES_SHOWN = 40;
// How to describe each value of a call's `size_from`.
const SIZE_ORIGINS = {
  context: "as it was inlined here",
  function: "of the function's own copy",
  symbol: "from the symbol table",
  "stand-in": "a stand-in, since it owns no bytes",
};

// Formats the innermost frames of a context, and says whether those are all its frames.
function contextText(context, maxFrames = MAX_FRAMES_SHOWN, formatName = (name) => name.short) {
  const frames = [];
  let callee = null;
  for (const frame of framesOf(context)) {
    if (frames.length === maxFrames) break;
    frames.unshift(formatName(frame.name) + (callee ? `:${callee.site}` : ""));
    callee = frame;
  }
  return { text: frames.join(" @ "), isWhole: isOutermost(callee) };
}

function formatContext(context) {
  const { text, isWhole } = contextText(context);
  return isWhole ? text : `… @ ${text}`;
}

// Returns the fate in `--explain`'s words, with the policy's reason or the function whose size budget ran out.
function decisionText(callList, call) {
  const fate = fateOf(callList, call);
  if (fate === "budget") return `never asked: the budget of ${call.root.short} ran out first`;
  return data.why[fate] + (call.reason ? `: ${call.reason}` : "");
}

function outcomeText(callList, call) {
  const cause = call.cause ? ` (${call.cause}: ${callList.causes[call.cause]})` : "";
  return callList.colourings.clang.kindOf(call).why + cause;
}

// Returns what each policy, and clang, made of a context: { colour, who, text } for each.
function verdictsOn(context) {
  return report.policies.flatMap((callList) => {
    const call = callList.callOf(context);
    if (!call) return [];
    const who = report.policies.length > 1 ? callList.label : "";
    // Each policy merges different contexts into the call, so each has its own figures.
    const size = hasSize(call) ? `, size ${amount(call.size)}` : "";
    const seen = who && ` (count ${whole(call.count)} in ${plural(call.standsFor, "context")}${size})`;
    const verdicts = [
      { colour: callList.colourings.decision.kindOf(call).colour, who, text: decisionText(callList, call) + seen },
    ];
    const outcome = callList.colourings.clang?.kindOf(call);
    if (outcome && outcome.kind !== "no_call")
      verdicts.push({ colour: outcome.colour, text: outcomeText(callList, call) });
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

// Draws a list of facts, and skips those that are false.
// A fact is [term, text, { kind, leadsTo }], where `leadsTo` is a context that a click selects.
function drawFacts(parent, facts) {
  const list = parent.append("dl");
  for (const [term, text, { kind, leadsTo } = {}] of facts.filter(Boolean)) {
    list.append("dt").text(term);
    const cell = list.append("dd").attr("class", kind);
    const link = leadsTo && cell.append("button").attr("class", "link");
    link?.on("click", () => followLink(leadsTo));
    (link ?? cell).text(text);
  }
}

// Following a link redraws the card that holds it, so the keyboard focus moves to the panel.
function followLink(context) {
  reveal(context);
  document.getElementById("details").focus({ preventScroll: true });
}

function sizeText(callList, call) {
  if (callList.own_sizes && ASKED.includes(fateOf(callList, call)))
    return `${amount(call.size)} by the policy's own measure`;
  const unit = call.size === 1 ? callList.size_unit.slice(0, -1) : callList.size_unit;
  return `${amount(call.size)} ${unit}${SIZE_ORIGINS[call.sizeFrom] ? `, ${SIZE_ORIGINS[call.sizeFrom]}` : ""}`;
}

function callFacts(call) {
  const isInferred = call.count > 0 && isGap(call.hottest);
  return [
    ["Count", whole(call.count) + (isInferred ? ", inferred from its caller's line or from its callees" : "")],
    hasSize(call) && ["Size", sizeText(view.callList, call)],
    ["Stands for", plural(call.standsFor, "context")],
  ];
}

function contextFacts(context, call) {
  const share = call && call.count !== context.entry ? `, where the call counts ${whole(call.count)}` : "";
  const samples = context.drawn && `${whole(context.own)} own, ${whole(context.weight)} with callees`;
  return [
    !isGap(context) && ["Entered", `${plural(context.entry, "time")} in this context${share}`],
    samples && ["Samples", `${samples} (${percent(context.weight, report.top.weight)})`],
  ];
}

// Returns the facts on how the call came to be decided, with links to the contexts that had a part in that.
function historyFacts(context, call) {
  const { callList } = view;
  const grown = grownFrameOf(context, call);
  // If the grown function has a caller here, `cut` is its own call, which was not inlined.
  const cut = grown && !isOutermost(grown) && callList.callOf(grown);
  const copies = call.copiesInlined + call.copiesCalled;
  return [
    call.root && [
      fateOf(callList, call) === "budget" ? "Budget of" : "While growing",
      call.root.short,
      { leadsTo: grown },
    ],
    call.root && ["Depth", whole(call.depth)],
    cut && [
      "Cut off at",
      `${grown.name.short} (${callList.colourings.decision.kindOf(cut).label})`,
      { leadsTo: grown },
    ],
    copies && [
      "Inlined in",
      `${whole(call.copiesInlined)} of ${whole(copies)} ${copies > 1 ? "copies" : "copy"} of its caller`,
    ],
  ];
}

function drawGapNote(parent, context) {
  if (!isGap(context)) return;
  const line = parent.append("p").attr("class", "gap");
  line.append("b").text("A gap: ");
  line.append("span").text("this context has no samples of its own, so its entries were not counted.");
}

// Fills the tooltip.
function drawBrief(parent, context) {
  const call = view.callList.callOf(context);
  parent.append("h3").text(clip(context.name.short, 200));
  drawVerdicts(parent, verdictsOn(context));
  drawGapNote(parent, context);
  drawFacts(parent, [...(call ? callFacts(call) : []), ...contextFacts(context, call)]);
}

function whereInTree(context) {
  if (context.drawn) return "";
  const others = drawnSelection() ? "Another of the call's contexts is marked" : "Raise --report-limit to see it";
  return `This context is left out of the tree, which holds the ${whole(report.top.held)} heaviest. ${others}.`;
}

const entryText = (context) => (isGap(context) ? "a gap" : `entered ${plural(context.entry, "time")}`);

// Fills the selection panel.
function drawDetails(parent, context, call) {
  const isHottest = call?.hottest === context;
  const next = call?.standsFor > 1 && drawnContextsOf(view.callList, call);
  const following = next && next[next.indexOf(context) + 1];
  const { name } = context;
  if (!call && !view.callList.colourings.decision) parent.append("p").text("The policies do not differ here.");
  drawVerdicts(parent, verdictsOn(context));
  drawGapNote(parent, context);
  drawFacts(parent, call ? [...callFacts(call), ...historyFacts(context, call)] : []);
  parent.append("h4").text(call?.standsFor > 1 && isHottest ? "Its hottest context" : "This context");
  parent.append("p").attr("class", "code").text(formatContext(context));
  addNote(parent, whereInTree(context));
  drawFacts(parent, [
    ...contextFacts(context, call),
    call && !isHottest && ["Hottest", entryText(call.hottest), { leadsTo: call.hottest }],
    following && ["Next hottest", entryText(following), { leadsTo: following }],
  ]);
  // A final `:0` keeps `--explain` from reading the end of a name such as `odd:3` as a call site.
  const pattern = contextText(context, 2, ({ symbol }) => symbol).text + (/:\d+$/.test(name.symbol) ? ":0" : "");
  parent.append("h4").text("Names");
  drawFacts(parent, [
    name.demangled !== name.short && ["In full", name.demangled, { kind: "code" }],
    name.demangled !== name.symbol && ["Symbol", name.symbol, { kind: "code" }],
    ["More with", `--explain ${shellWord(pattern)}`, { kind: "code" }],
  ]);
}

function drawSelection() {
  const details = d3.select("#details").text("").property("scrollTop", 0);
  d3.select("#selected").text(
    view.run ? labelOf(view.run) : clip(view.context?.name.short ?? "Nothing is selected", 200),
  );
  d3.select("#opening").text(openingText());
  if (view.run) drawRun(details, view.run);
  else if (view.context) drawDetails(details, view.context, view.call);
  else addNote(details, view.callList ? "Click a context, a dot or a row." : "Click a dot or a row.");
}

// In a narrow window the selection is a panel that covers the foot of the page. The reader can collapse that panel.
function collapseSelection(isCollapsed) {
  d3.select("html").classed("folded", isCollapsed);
  d3.select("#fold")
    .attr("aria-expanded", !isCollapsed)
    .text(isCollapsed ? "Show" : "Hide");
}

function setUpSelection() {
  d3.select("#fold").on("click", () => collapseSelection(!d3.select("html").classed("folded")));
  view.on(SELECTION, () => {
    drawSelection();
    collapseSelection(!view.hasSelection);
  });
}
