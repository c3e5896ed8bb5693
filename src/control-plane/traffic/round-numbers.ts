const STEPS = [1, 1.5, 2, 3, 5, 7, 10];

/** The least of 1, 2, 3, 5, 7, 10, 15, 20, 30, 50… that is at least `value`. */
export function roundUp(value: number): number {
  const scale = 10 ** Math.floor(Math.log10(Math.max(1, value)));
  return Math.ceil(scale * (STEPS.find((step) => step * scale >= value) ?? 10));
}
