// Debian 12's Node is 18, which lacks a method that a kill uses.
if (![].toReversed) {
  Object.defineProperty(Array.prototype, 'toReversed', {
    value() {
      return [...this].reverse();
    },
  });
}
