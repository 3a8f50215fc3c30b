// Formats numbers and text for the report's other scripts, with D3's number formats.
//
// Text reaches the page only through D3's .text() and .attr(), so no function name can act as markup. This script runs
// first, so its "use strict" covers them all.
"use strict";

// A count past 2^53 has lost its last digits in JavaScript, so it is shown as approximate.
const whole = (number) =>
  number > Number.MAX_SAFE_INTEGER ? `about ${d3.format(".3e")(number)}` : d3.format(",.0f")(number);
// Formats a number that may have a fraction, such as a size or a measurement.
const amount = (number) => d3.format(Math.abs(number) >= 1e5 ? ",.0f" : ",.6~r")(number);
const percent = (part, all) => d3.format(".1%")(all ? part / all : 0);
const plural = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clip = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);
// Quotes an argument for a command that the reader may paste into a shell.
const shellWord = (text) => (/^[\w.=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
