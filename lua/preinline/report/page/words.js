// Numbers and text for people. Text reaches the page only through .text() and .attr(), so no name can act as markup.
"use strict";

const whole = (number) =>
  number > Number.MAX_SAFE_INTEGER ? `about ${d3.format(".3e")(number)}` : d3.format(",.0f")(number);
const amount = (number) => d3.format(Math.abs(number) >= 1e5 ? ",.0f" : ",.6~r")(number);
const percent = (part, all) => d3.format(".1%")(all ? part / all : 0);
const plural = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const clip = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);
const shellWord = (text) => (/^[\w.=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
