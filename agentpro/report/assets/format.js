// Numbers as text.

const withCommas = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${withCommas(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part, whole) => `${Math.round((100 * part) / whole)}%`;

// A value that rounds to zero has no sign.
function signed(value) {
  const rounded = Number(value.toFixed(3));
  return rounded > 0 ? `+${rounded}` : `${rounded}`;
}

// "-1 bet", "+2.5 big blinds". A unit is stored in the plural.
function amount(value, unit) {
  return `${signed(value)} ${Math.abs(value) === 1 ? unit.replace(/s$/, "") : unit}`;
}

const isMistake = (cost) => cost >= 0.001;

// A cost is never shown as nothing.
function costText(cost) {
  return isMistake(cost) ? cost.toFixed(3) : "under 0.001";
}

function tone(value) {
  return classes({ good: value > 0, bad: value < 0 });
}
