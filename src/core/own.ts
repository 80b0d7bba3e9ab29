// Any code in the program may have added to Object.prototype, by a bug or through an attacker's
// JSON. Every plain object then seems to have that property, and one named `shell`, `pid` or
// `spare` would change what is run or killed. These functions ignore such properties.
//
// Use them only where options, targets, saved JSON or environment variables come in, and where
// options go to Node's `spawn`. Our own records need no guard: a key of theirs that is named like an
// option or a target's field is always present, if only as undefined.

/** A copy of the own properties that inherits nothing, so that an absent key reads as undefined. */
export function bare<T extends object>(object: T): T {
  return Object.assign(Object.create(null), object);
}

export function ownValue<T extends object, Key extends keyof T>(
  object: T,
  key: Key,
): T[Key] | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Like `key in object`, for an object that may get the key from its class, as a getter does. */
export function hasField(object: object, key: PropertyKey): boolean {
  if (Object.hasOwn(object, key)) return true;
  const parent: object | null = Object.getPrototypeOf(object);
  // The Object.prototype of each realm is the prototype that has none of its own.
  return parent !== null && Object.getPrototypeOf(parent) !== null && hasField(parent, key);
}

export function fieldOf(object: object, key: PropertyKey): unknown {
  return hasField(object, key) ? Reflect.get(object, key) : undefined;
}
