// A fixture ends itself after 60 s, and a grace that must not be waited out is as long. Every bound
// has to stay below that, or its test could no longer fail.
const MULTIPLIER = 4;

/** The upper bound for what takes no more than `ms` on an idle machine, with room for a busy one. */
export function atMost(ms) {
  return MULTIPLIER * ms;
}
