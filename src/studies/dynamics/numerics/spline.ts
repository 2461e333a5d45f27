/** The natural cubic spline through two or more points, whose `xs` increase. It is for x within their range. */
export function naturalSpline(xs: readonly number[], ys: readonly number[]): (x: number) => number {
  const widths = xs.slice(1).map((x, at) => x - xs[at]!);
  const slopes = widths.map((width, at) => (ys[at + 1]! - ys[at]!) / width);
  // The second derivatives solve a tridiagonal system: eliminate downwards, and substitute upwards.
  const bends = xs.map(() => 0);
  const ratios = xs.map(() => 0);
  for (let at = 1; at < widths.length; at++) {
    const before = widths[at - 1]!;
    const pivot = 2 * (before + widths[at]!) - before * ratios[at - 1]!;
    ratios[at] = widths[at]! / pivot;
    bends[at] = (6 * (slopes[at]! - slopes[at - 1]!) - before * bends[at - 1]!) / pivot;
  }
  for (let at = widths.length - 1; at > 0; at--) bends[at]! -= ratios[at]! * bends[at + 1]!;

  return (x) => {
    const at = Math.min(
      widths.length - 1,
      xs.findLastIndex((knot) => knot <= x),
    );
    const width = widths[at]!;
    const right = (x - xs[at]!) / width;
    const left = 1 - right;
    const sag = (left ** 3 - left) * bends[at]! + (right ** 3 - right) * bends[at + 1]!;
    return left * ys[at]! + right * ys[at + 1]! + (sag * width * width) / 6;
  };
}
