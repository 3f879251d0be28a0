export type Cell = string | number;

/** Lines of aligned columns. A column of numbers is aligned right. */
export function formatTable(header: readonly string[], rows: readonly (readonly Cell[])[]): string[] {
  // Names and messages come from outside, and must not steer the terminal.
  const texts = [header, ...rows].map((row) => row.map((cell) => String(cell).replace(/\p{Cc}/gu, ' ')));
  const widths = header.map((_, column) => texts.reduce((width, row) => Math.max(width, row[column].length), 0));
  const isNumeric = header.map((_, column) => rows.some((row) => typeof row[column] === 'number'));
  return texts.map((row) =>
    row
      .map((text, column) => (isNumeric[column] ? text.padStart(widths[column]) : text.padEnd(widths[column])))
      .join('  ')
      .trimEnd(),
  );
}
