const [WIDTH, HEIGHT, LEFT, BOTTOM, MARGIN] = [720, 440, 64, 52, 20];
const POINTS = [1, 10, 100, 1000];
const MILLISECONDS = [0.1, 1, 10, 100];

const scale = (ticks, from, to) => (value) =>
  (from + ((to - from) * Math.log(value / ticks[0])) / Math.log(ticks.at(-1) / ticks[0])).toFixed(1);
const x = scale(POINTS, LEFT, WIDTH - MARGIN);
const y = scale(MILLISECONDS, HEIGHT - BOTTOM, MARGIN);

/** Time against cost, on logarithmic axes, as SVG. */
export function plot(samples, worst) {
  const grid = [
    ...POINTS.map(
      (at) =>
        `<path d="M${x(at)} ${MARGIN}V${HEIGHT - BOTTOM}" stroke="#ddd"/><text x="${x(at)}" y="${HEIGHT - BOTTOM + 18}">${at}</text>`,
    ),
    ...MILLISECONDS.map(
      (at) =>
        `<path d="M${LEFT} ${y(at)}H${WIDTH - MARGIN}" stroke="#ddd"/><text x="${LEFT - 8}" y="${y(at)}" dy="4" text-anchor="end">${at}</text>`,
    ),
  ];
  const dot = ({ cost, ms }, radius) => `<circle cx="${x(cost)}" cy="${y(ms)}" r="${radius}"/>`;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${HEIGHT}" font-family="sans-serif" font-size="13" text-anchor="middle">
<title>Server time against actual cost, for ${samples.length} random queries</title>
<rect width="100%" height="100%" fill="#fff"/>
${grid.join('\n')}
<text x="${(WIDTH + LEFT) / 2}" y="${HEIGHT - 10}">Actual cost, in points</text>
<text transform="translate(18 ${(HEIGHT - BOTTOM) / 2}) rotate(-90)">Server time, in ms</text>
<g fill="#1f6f8b" fill-opacity=".4">${samples.map((sample) => dot(sample, 2.5)).join('')}</g>
<g fill="#c2410c">${dot(worst, 4)}<text x="${x(worst.cost)}" y="${y(worst.ms)}" dx="8" dy="-8" text-anchor="start">the worst found by search</text></g>
</svg>
`;
}
