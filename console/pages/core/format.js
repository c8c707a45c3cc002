// Numbers, sizes and times as people read them. A figure that is not known is a dash.

const UNKNOWN = "–";
const exact = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const SIZE_UNITS = ["B", "kB", "MB", "GB", "TB", "PB"];

const orUnknown = (format) => (value) => (value === null || value === undefined ? UNKNOWN : format(value));

/** Every digit, even of a 64-bit offset that came as a string. */
export const integer = orUnknown((value) => exact.format(BigInt(value)));

export const compact = orUnknown((value) => short.format(Math.round(Number(value) * 100) / 100));

export const rate = orUnknown((value) => `${compact(value)}/s`);

export const size = orUnknown((value) => {
  const bytes = Number(Number(value).toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), SIZE_UNITS.length - 1);
  return `${compact(bytes / 1000 ** power)} ${SIZE_UNITS[power]}`;
});

export const byteRate = orUnknown((value) => `${size(value)}/s`);

export const counted = (count, noun) => `${integer(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;

export function duration(ms) {
  const units = [
    ["day", 86_400_000],
    ["hour", 3_600_000],
    ["minute", 60_000],
    ["second", 1000],
  ];
  const [unit, length] = units.find(([, each]) => ms >= each) ?? ["millisecond", 1];
  const count = Math.round((ms / length) * 10) / 10;
  return `${exact.format(count)} ${unit}${count === 1 ? "" : "s"}`;
}

const padded = (number, width = 2) => String(number).padStart(width, "0");

export function clock(ms) {
  const date = new Date(ms);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map((part) => padded(part)).join(":");
}

/** In local time. A record's timestamp may be missing, or beyond any calendar. */
export function timestamp(ms) {
  if (ms === null || ms < 0) return UNKNOWN;
  const date = new Date(Number(ms));
  if (Number.isNaN(date.getTime())) return String(ms);
  const day = `${date.getFullYear()}-${padded(date.getMonth() + 1)}-${padded(date.getDate())}`;
  return `${day} ${clock(date)}.${padded(date.getMilliseconds(), 3)}`;
}

/** The value of a `datetime-local` input. */
export const localInput = (ms) => timestamp(ms).slice(0, -4).replace(" ", "T");

/** `[0, 1, 2, 5]` is "0–2, 5". */
export function ranges(numbers) {
  const runs = [];
  for (const number of numbers.toSorted((a, b) => a - b)) {
    if (runs.at(-1)?.[1] === number - 1) runs.at(-1)[1] = number;
    else runs.push([number, number]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}–${last}`)).join(", ");
}

/** The sum of the figures that are known, or null if there are some and none is. */
export function sum(rows, figure) {
  const known = rows.map(figure).filter((value) => value !== null);
  if (known.length === 0 && rows.length > 0) return null;
  return known.reduce((total, value) => total + BigInt(value), 0n);
}

/** Spells out the characters that would hide, or reorder the text around them. */
export function visible(text) {
  const unseen = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]/g;
  return text.replace(unseen, (character) => `\\u${padded(character.charCodeAt(0).toString(16), 4)}`);
}
