// Arithmetic on lists.

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {number[]} values @param {number} level from 0 to 1 */
export const quantile = (values, level) =>
  Float64Array.from(values).sort()[Math.round(level * (values.length - 1))] ?? 0;

/** @param {number} value @param {number} least which wins over `most` @param {number} most */
export const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** The whole numbers from `first` to `last`. @param {number} first @param {number} last */
export const range = (first, last) => Array.from({ length: last - first + 1 }, (_, index) => first + index);
