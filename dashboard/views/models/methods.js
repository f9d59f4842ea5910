// The methods, as people read of them.

/** @type {Record<Api["Method"], [name: string, about: string]>} */
export const METHODS = {
  "gen-rotda": ["Gen-ROTDA", "Moves last year’s data toward this year’s with a generator, then with robust transport."],
  "gen-otda": ["Gen-OTDA", "A generator, then transport that trims nothing."],
  rotda: ["ROTDA", "Robust transport, without a generator."],
  "sinkhorn-otda": ["Sinkhorn OTDA", "Transport that trims nothing, without a generator."],
  mmd: ["MMD", "A generator alone, which matches the two years’ distributions."],
  "fine-tune": ["Fine-tune", "Fits on both years as they are."],
  "target-only": ["Target only", "Fits on the recent weeks alone."],
  "source-only": ["Source only", "Learns the ups and downs from the earlier year alone."],
  "anchor-only": ["Anchor only", "Each station’s usual level by hour and weekday, and nothing more."],
};

const NAMES = new Map([
  ...Object.entries(METHODS).map(([method, [name]]) => /** @type {const} */ ([method, name])),
  ["hour-of-week-average", "Hour-of-week average"],
  ["seasonal-naive", "Seasonal naive"],
]);

/** @param {string} method or baseline */
export const methodName = (method) => NAMES.get(method) ?? method;
