// Chooses what the report selects when it opens, and words the reason. The selection panel gives that reason, and the
// table that lists the call comes first.

// Returns { call, why } by the first of a colouring's rules that finds a call. `call` is undefined if it has none.
function openingCall(colouring) {
  const { calls } = colouring.callList;
  for (const { kinds, by = "count", why } of colouring.opens) {
    const candidates = calls.filter((call) => !kinds || kinds.includes(colouring.kindOf(call).kind));
    if (candidates.length) return { call: d3.greatest(candidates, (call) => call[by]), why };
  }
  return { call: calls[0], why: "it is the hottest on the page" };
}

function openingRun() {
  const { runs } = report.experiment;
  const run = runs.find((each) => isBest(each) && !each.baseline);
  if (!run) return { run: runs[0], why: "it is the first run, and no other is marked as best" };
  return { run, why: run.pareto ? "it is the first run that no other beats on all figures" : "it won the tuning" };
}

// Returns the selection to open on, as `context` or `run`, and `why`. A page with no calls opens on a run.
function opening(colouring) {
  const { call, why } = colouring ? openingCall(colouring) : {};
  if (call) return { context: call.hottest, run: null, why };
  return { context: null, run: null, ...(report.experiment && openingRun()) };
}

// Returns the line that says why the selection was made, if it is the one that the page opens on.
function openingText() {
  const { context, run, why } = opening(view.colouring);
  const isIt = (context || run) && context === view.context && run === view.run;
  return isIt ? `Selected at the start because ${why}.` : "";
}
