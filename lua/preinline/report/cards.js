// The facts about one context or call: in brief in the tooltip, and in full in the selection panel.

const FRAMES_SHOWN = 40;

function contextText(context) {
  const frames = [context.name.short];
  let at = context;
  for (; at.parent !== report.top && frames.length < FRAMES_SHOWN; at = at.parent) {
    frames.unshift(`${at.parent.name.short}:${at.site}`);
  }
  return (at.parent === report.top ? "" : "… @ ") + frames.join(" @ ");
}

function factsOf(item, full) {
  const [context, call] = item.below ? [item, item.call] : [item.context, item];
  const facts = [];
  if (call) {
    facts.push(["Count", whole(call.count)]);
    facts.push(["Size", `${amount(call.size)} ${report.summary.size_unit} (from ${call.size_from})`]);
    facts.push(["Called from", `${call.caller.short}:${call.site}`]);
    facts.push(["While growing", `${call.root.short}, at depth ${call.depth}`]);
  } else if (context.fate !== "base" && context.fate !== "gap") {
    facts.push(["Entry count", whole(context.count)]);
  }
  if (context) {
    const share = percent(context.weight / (report.top.weight || 1));
    facts.push(["Samples", `${whole(context.own)} own, ${whole(context.weight)} with callees (${share})`]);
    if (full) facts.push(["Context", contextText(context), "code"]);
  }
  if (full && item.name.readable !== item.name.short) facts.push(["Full name", item.name.readable, "code"]);
  if (full && item.name.readable !== item.name.symbol) facts.push(["Symbol", item.name.symbol, "code"]);
  return facts;
}

function drawCard(parent, item, full) {
  const card = parent.text("").append("div").attr("class", "card");
  const reason = (item.call ?? item).reason;
  card.append("h3").text(clip(item.name.short, 200));
  const verdict = card.append("p").attr("class", "verdict");
  verdict.append("span").attr("class", "swatch").style("background", FATES[item.fate].colour);
  verdict.append("span").text(FATES[item.fate].why + (reason ? `: ${reason}` : ""));
  const list = card.append("dl");
  for (const [term, text, kind] of factsOf(item, full)) {
    list.append("dt").text(term);
    list.append("dd").attr("class", kind).text(full ? text : clip(text, 200));
  }
}

function showTooltip(event, item) {
  const tooltip = d3.select("#tooltip").property("hidden", !item?.fate);
  if (!item?.fate) return;
  drawCard(tooltip, item, false);
  const { width, height } = tooltip.node().getBoundingClientRect();
  const left = Math.min(event.clientX + 14, innerWidth - width - 20);
  const top = event.clientY + height + 24 > innerHeight ? event.clientY - height - 10 : event.clientY + 16;
  tooltip.style("left", `${Math.max(0, left)}px`).style("top", `${Math.max(0, top)}px`);
}

view.on("select", () => {
  const details = d3.select("#details");
  if (view.selected?.fate) drawCard(details, view.selected, true);
  else details.text("").append("p").attr("class", "note").text("Click a context, a dot or a row.");
});
