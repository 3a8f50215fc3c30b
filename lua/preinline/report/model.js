// The report's data as objects, and what the views share. Text reaches the page only through .text() and .attr().
"use strict";

const FATES = {
  inlined: { colour: "#4fb99f", label: "inlined", why: "Inlined" },
  duplicated: { colour: "#a9d96c", label: "inlined and kept", why: "Inlined, and kept in the function's own profile" },
  declined: { colour: "#f2906f", label: "declined", why: "Declined" },
  forbidden: { colour: "#e0697c", label: "forbidden", why: "Declined, and forbidden to clang's own inliner" },
  budget: { colour: "#f3cb58", label: "out of budget", why: "Never asked: the budget ran out" },
  callee_first: { colour: "#b79ce6", label: "callee went first", why: "Never asked: the callee's turn came first" },
  parent_empty: { colour: "#eba3cb", label: "caller has no samples", why: "Never asked: its caller has no samples" },
  dropped: { colour: "#b99a82", label: "dropped", why: "Left out of the profile" },
  base: { colour: "#8db7e8", label: "outermost", why: "A function with no calling context" },
  gap: { colour: "#d3d8e0", label: "no samples", why: "No samples of its own" },
};

const whole = d3.format(",.0f");
const amount = d3.format(",.2~f");
const brief = (number) => (number < 1e5 ? amount(number) : d3.format(".3~s")(number));
const percent = d3.format(".1%");
const clip = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);
const isInlined = (item) => item.fate === "inlined" || item.fate === "duplicated";

// `void ns::Map<int>::get(int) const` becomes `Map::get`.
function shortName(readable) {
  const operator = /\boperator(\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[-+*\/%^&|~!=<>,]{1,2}| [^(<]+)/y;
  const text = readable.replace(/\(anonymous namespace\)::|\[abi:\w+\]|\.__uniq\.\d+| \[clone [^\]]*\]/g, "");
  if (!/::|\(/.test(text)) return text;
  let parts = [""];
  for (let at = 0, depth = 0, called = false; at < text.length; at++) {
    operator.lastIndex = at;
    const letter = text[at];
    const spelled = letter === "o" && operator.exec(text);
    if (spelled) {
      if (!depth) parts[parts.length - 1] += spelled[0];
      at += spelled[0].length - 1;
    } else if ("<({".includes(letter)) {
      if (!depth && text.startsWith("{lambda", at)) parts[parts.length - 1] += "lambda";
      called ||= !depth && letter === "(";
      depth++;
    } else if (">)}".includes(letter)) {
      depth = Math.max(0, depth - 1);
    } else if (!depth && text.startsWith("::", at)) {
      parts.push("");
      called = false;
      at++;
    } else if (!depth && !called) {
      if (letter === " ") parts = [""];
      else parts[parts.length - 1] += letter;
    }
  }
  return parts.at(-1) ? parts.slice(-2).join("::") : text;
}

function loadReport() {
  const data = JSON.parse(document.getElementById("data").textContent);
  const records = ({ columns, rows }) => rows.map((row) => Object.fromEntries(columns.map((key, at) => [key, row[at]])));

  const names = records(data.names);
  for (const name of names) {
    name.readable ||= name.symbol;
    name.short = shortName(name.readable);
    name.searched = `${name.symbol}\n${name.readable}\n${name.short}`.toLowerCase();
  }

  // References count from 1, and 0 stands for none.
  const calls = records(data.calls);
  for (const call of calls) {
    for (const key of ["name", "caller", "root"]) call[key] = names[call[key] - 1];
    call.reason = data.reasons[call.reason - 1];
  }
  const top = { name: { short: "all", readable: "All contexts" }, weight: data.summary.samples_in, own: 0, below: [] };
  const contexts = records(data.contexts);
  for (const context of contexts) {
    Object.assign(context, { name: names[context.name - 1], call: calls[context.call - 1], below: [] });
    context.parent = contexts[context.parent - 1] ?? top;
    context.parent.below.push(context);
    if (context.call) context.call.context ??= context;
  }
  return { ...data, names, calls, contexts, top };
}

const report = loadReport();

// What the user is looking at. Views redraw on "filter", "zoom" and "select".
const view = {
  query: "",
  fate: null,
  focus: report.top,
  selected: null, // A context or a call.
  listeners: { filter: [], zoom: [], select: [] },
  on(event, listener) {
    this.listeners[event].push(listener);
  },
  change(event, changes) {
    Object.assign(this, changes);
    for (const name of event === "filter" ? report.names : []) name.found = name.searched.includes(this.query);
    for (const listener of this.listeners[event]) listener();
  },
  filtering() {
    return Boolean(this.query || this.fate);
  },
  passes(item) {
    return (!this.fate || item.fate === this.fate) && (!this.query || Boolean(item.name.found));
  },
};

// Selects a context or a call, and zooms to its caller so that it is seen among its siblings.
function reveal(item) {
  const context = item.below ? item : item.context;
  if (context) view.change("zoom", { focus: context.weight * 50 > context.parent.weight ? context.parent : context });
  view.change("select", { selected: item });
}
