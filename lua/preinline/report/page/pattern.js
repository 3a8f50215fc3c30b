// The patterns of `--explain`, as in names/pattern.lua: a name, or the innermost frames of a context.

// How well a name fits. The best come first in each list.
const FITS = { exactly: 1, inName: 2, inArguments: 3 };

function containsInOrder(text, pieces) {
  let from = 0;
  for (const piece of pieces) {
    from = text.indexOf(piece, from);
    if (from < 0) return false;
    from += piece.length;
  }
  return true;
}

function fitOf(name, wanted, fold) {
  const pieces = (wanted.replace(/(?<!operator\W*)[(<].*/, "") || wanted).split("*").filter(Boolean);
  const path = fold(name.path);
  if (!containsInOrder(path, pieces) && !containsInOrder(fold(name.short), pieces)) {
    return containsInOrder(fold(name.readable), wanted.split("*")) ? FITS.inArguments : FITS.inName;
  }
  const last = pieces.at(-1)?.replace(/^::/, "") ?? "";
  return !pieces.length || path === last || path.endsWith(`::${last}`) ? FITS.exactly : FITS.inName;
}

// A map from each name that `wanted` stands for to its fit. Only if no other way finds any does case stop counting.
function selectNames(wanted, fold = (text) => text) {
  const pieces = wanted.split("*");
  const spelt = (name) => [name.symbol, name.readable, name.symbol.replace(/\.__uniq\.\d+$/, "")].map(fold);
  const exact = report.names.filter((name) => spelt(name).includes(wanted));
  if (exact.length) return new Map(exact.map((name) => [name, FITS.exactly]));
  const tests = [
    (name) => containsInOrder(fold(name.symbol), pieces) || containsInOrder(fold(name.readable), pieces),
    (name) => fold(name.path) === wanted,
    (name) => wanted.includes("...") && containsInOrder(fold(name.readable), wanted.split("...")),
    (name) => containsInOrder(fold(name.path), pieces),
  ];
  for (const test of tests) {
    const found = report.names.filter(test);
    if (found.length) return new Map(found.map((name) => [name, fitOf(name, wanted, fold)]));
  }
  return fold("A") === "A" ? selectNames(wanted.toLowerCase(), (text) => text.toLowerCase()) : new Map();
}

// Innermost first. `main:3` stands for whatever is called there.
function splitFrames(pattern) {
  const frames = pattern
    .replace(/^\[([^\]].*)\]$/, "$1")
    .split(" @ ")
    .map((frame) => {
      const [, name, site] = frame.trim().match(/^(.*[^:]):(\d+\.?\d*)$/) ?? [null, frame.trim()];
      return { name, site: site?.replace(/\.0*$/, "") };
    });
  if (frames.at(-1).site) frames.push({ name: "*" });
  return frames.reverse();
}

// Returns a function that gives a context's fit, or 0 if it does not match.
function compilePattern(pattern) {
  const frames = splitFrames(pattern).map(({ name, site }) => ({ names: selectNames(name), site }));
  return (context) => {
    let [at, callee, worst] = [context, null, FITS.exactly];
    for (const { names, site } of frames) {
      const fit = at && names.get(at.name);
      if (!fit || (site && callee.site !== site)) return 0;
      [at, callee, worst] = [at.parent, at, Math.max(worst, fit)];
    }
    return worst;
  };
}
