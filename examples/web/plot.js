// Time against length, both on logarithmic axes.
const [LEFT, RIGHT, TOP, BOTTOM] = [70, 455, 25, 350];

export function asText(milliseconds) {
  const rounded = (x) => Number(x.toPrecision(3));
  return milliseconds < 1000 ? `${rounded(milliseconds)} ms` : `${rounded(milliseconds / 1000)} s`;
}

/** `times[i]` is the milliseconds for 2^(smallest + i) pairs. */
export function drawPlot(svg, times, smallest, largest) {
  const decades = times.length ? times.map((time) => Math.log10(Math.max(time, 1e-3))) : [-1, 1];
  const low = Math.floor(Math.min(...decades));
  const high = Math.max(Math.ceil(Math.max(...decades)), low + 1);
  const x = (power) => LEFT + ((RIGHT - LEFT) * (power - smallest)) / Math.max(largest - smallest, 1);
  const y = (decade) => BOTTOM - ((BOTTOM - TOP) * (decade - low)) / (high - low);

  const parts = [`<text x="${(LEFT + RIGHT) / 2}" y="390" text-anchor="middle">pairs</text>`];
  for (let decade = low; decade <= high; ++decade) {
    parts.push(
      `<path d="M${LEFT} ${y(decade)}H${RIGHT}" stroke="#2a3240"/>`,
      `<text x="${LEFT - 8}" y="${y(decade) + 4}" text-anchor="end">${asText(10 ** decade)}</text>`,
    );
  }
  for (let power = smallest; power <= largest; power += 2) {
    const exponent = `<tspan dy="-5" font-size="10">${power}</tspan>`;
    parts.push(`<text x="${x(power)}" y="${BOTTOM + 22}" text-anchor="middle">2${exponent}</text>`);
  }
  const points = times.map((_, i) => [x(smallest + i), y(decades[i])]);
  parts.push(`<polyline points="${points.join(" ")}" fill="none" stroke="#5cc8ff" stroke-width="2"/>`);
  points.forEach(([cx, cy], i) => {
    parts.push(`<circle cx="${cx}" cy="${cy}" r="4" fill="#5cc8ff"><title>${asText(times[i])}</title></circle>`);
  });
  svg.innerHTML = parts.join("");
}
