const [WIDTH, LEFT, RIGHT, TOP, ROW, BAR] = [760, 190, 70, 44, 48, 16];
const COLOURS = { alone: '#cbd5e1', usual: '#c2410c', meter: '#1f6f8b' };
const LEGEND = {
  alone: 'The server alone',
  usual: 'The usual limiter adds',
  meter: 'This meter adds',
};
const signed = new Intl.NumberFormat('en', { signDisplay: 'always', maximumFractionDigits: 0 });

/** Two stacked bars for each of `rows`, which are `{ label, alone, usual, meter }` in µs, as SVG. */
export function chart(rows) {
  const longest = Math.max(...rows.map(({ alone, usual, meter }) => alone + Math.max(usual, meter)));
  const width = (micros) => Math.round((Math.max(0, micros) * (WIDTH - LEFT - RIGHT)) / longest);
  const bar = (x, y, length, part) =>
    `<rect x="${x}" y="${y}" width="${length}" height="${BAR}" fill="${COLOURS[part]}"/>`;
  const stack = (row, limiter, y) => {
    const [base, added] = [width(row.alone), width(row[limiter])];
    const label = `<text x="${LEFT + base + added + 6}" y="${y + 13}">${signed.format(row[limiter])} µs</text>`;
    return bar(LEFT, y, base, 'alone') + bar(LEFT + base, y, added, limiter) + label;
  };
  const drawn = rows.map((row, index) => {
    const y = TOP + index * ROW;
    const label = `<text x="${LEFT - 10}" y="${y + BAR + 5}" text-anchor="end">${row.label}</text>`;
    return label + stack(row, 'usual', y) + stack(row, 'meter', y + BAR + 2);
  });
  const legend = Object.entries(LEGEND).map(([part, text], index) => {
    const x = LEFT + index * 185;
    return `${bar(x, 12, BAR, part)}<text x="${x + BAR + 6}" y="25">${text}</text>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${TOP + rows.length * ROW}" font-family="sans-serif" font-size="13">
<title>Server CPU for one request, with each limiter</title>
<rect width="100%" height="100%" fill="#fff"/>
${[...legend, ...drawn].join('\n')}
</svg>
`;
}
