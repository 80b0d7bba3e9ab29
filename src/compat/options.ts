/** An option as the caller gave it, and never one that a bug has added to `Object.prototype`. */
export function optionOf<Options extends object>(
  options: Options | undefined,
  key: keyof Options,
): unknown {
  return options && Object.hasOwn(options, key) ? options[key] : undefined;
}
