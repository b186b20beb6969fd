import { changeCell, element, fill, meterCell } from "./dom.js";
import { formatChange, formatValue } from "./format.js";

// The nodes that show one file with the figures of its lines. `place` is { file, number }, the line to mark.
export function sourceListing({ selection, search }, { file, number: marked }, rows) {
  const text = file.lines ?? [];
  const byNumber = new Map(rows.map((row) => [row.number, row]));
  const withoutText = [...byNumber.keys()].filter((number) => number > text.length).sort((a, b) => a - b);
  const columns = lineColumns(selection, rows);

  const line = (number) => {
    const row = byNumber.get(number);
    const words = text[number - 1] ?? [...new Set(row.methods.map(({ name }) => name))].join(", ");
    const code = search?.matches(words) ? element("mark", {}, words) : words;
    return element(
      "tr",
      { className: [row && "sampled", number === marked && "selected"].filter(Boolean).join(" ") },
      ...columns.map(({ cell }) => (row && cell(row)) || element("td")),
      element("td", { className: "number muted" }, `${number}`),
      element("td", { className: "text" }, code),
    );
  };
  const body = element("tbody");
  fill(body, [...text.map((_, index) => index + 1), ...withoutText].map(line));
  const headings = [...columns, { title: "Line" }].map(({ title }) => element("th", { className: "number" }, title));
  const head = element("thead", {}, element("tr", {}, ...headings, element("th", {}, file.name)));
  const warning = sourceWarning(file, withoutText.length > 0);
  return [...(warning ? [element("p", { className: "warning" }, warning)] : []), element("table", {}, head, body)];
}

function lineColumns({ before, unit }, rows) {
  const heaviest = rows.reduce((most, row) => Math.max(most, row.total, row.totalBefore), 0);
  const amount = (value) => value && meterCell(value / heaviest, formatValue(value, unit));
  const change = (value) => value && changeCell(value / heaviest, formatChange(value, unit));
  const changes = [
    { title: "Self change", cell: (row) => change(row.self - row.selfBefore) },
    { title: "Total change", cell: (row) => change(row.total - row.totalBefore) },
  ];
  return [
    ...(before ? changes : []),
    { title: "Self", cell: (row) => amount(row.self) },
    { title: "Total", cell: (row) => amount(row.total) },
  ];
}

function sourceWarning({ lines, modified }, hasLinesPastEnd) {
  if (!lines) return "The page does not hold this file's text, so each line shows its method.";
  if (hasLinesPastEnd) return "This file has changed since the profile, so the figures may be beside the wrong lines.";
  return modified && "This file was modified after the profile began, so the figures may be beside the wrong lines.";
}
