// Node before 20.4 lacks these symbols. Compiled `using` declarations then look up the same names.
export const DISPOSE: symbol = Symbol.dispose ?? Symbol.for('Symbol.dispose');
export const ASYNC_DISPOSE: symbol = Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose');
