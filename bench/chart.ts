// Draws the first table of docs/speed.md, so that each figure is written down once.
const [LEFT, WIDTH, ROW, BAR, TOP] = [230, 400, 46, 16, 52];
const SERIES = [
  ['First load', '#1864ab'],
  ['Next day', '#74c0fc'],
];

export function chartOf(page: string): string {
  const [, table = ''] = /^\|-.*\n((?:\|.*\n)+)/m.exec(page) ?? [];
  const rows = [...table.matchAll(/^\| (.*?) \| (.*?) \| (.*?) \|/gm)].map(([, name, ...ratios]) => ({ name, ratios }));
  const scale = WIDTH / Math.max(1, ...rows.flatMap(({ ratios }) => ratios.map(Number)));
  const [bottom, par] = [TOP + rows.length * ROW, Math.round(LEFT + scale)];
  const bars = rows.flatMap(({ name, ratios }, row) => [
    `<text x="${LEFT - 10}" y="${TOP + row * ROW + BAR + 5}" text-anchor="end">${name}</text>`,
    ...ratios.map((ratio, i) => {
      const [y, width] = [TOP + row * ROW + i * (BAR + 1), Math.round(Number(ratio) * scale)];
      const bar = `<rect x="${LEFT}" y="${y}" width="${width}" height="${BAR}" fill="${SERIES[i]?.[1]}"/>`;
      return `${bar}<text x="${LEFT + 6}" y="${y + 13}" fill="${i === 0 ? '#fff' : '#000'}">${ratio}</text>`;
    }),
  ]);
  const legend = SERIES.map(
    ([name, colour], i) =>
      `<rect x="${LEFT + i * 110}" y="18" width="12" height="12" fill="${colour}"/><text x="${LEFT + i * 110 + 18}" y="29">${name}</text>`,
  );
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${LEFT + WIDTH + 80}" height="${bottom + 30}" font-family="sans-serif" font-size="13">
<title>Lading's time over that of a hand-written upsert script. Shorter is faster.</title>
<rect width="100%" height="100%" fill="#fff"/>
${[...legend, ...bars].join('\n')}
<path d="M${par} ${TOP - 8}V${bottom}" stroke="#000" stroke-dasharray="4 3"/>
<text x="${par}" y="${bottom + 16}" text-anchor="middle">hand-written SQL</text>
</svg>
`;
}
