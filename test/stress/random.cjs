/** A small seeded generator: xorshift32, scrambled so that neighbouring seeds differ. */
module.exports = function createRandom(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  const below = (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  };
  return { below, oneIn: (n) => below(n) === 0, pick: (items) => items[below(items.length)] };
};
