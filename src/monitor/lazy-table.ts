const BUILD = Symbol('build');

// One getter and setter serve all objects. If the getter were a closure, V8 would keep it, and all
// the rows that it can reach, until the next full collection.
const TABLE = {
  enumerable: true,
  configurable: true,
  get(this: { [BUILD](): unknown }): unknown {
    return this[BUILD]();
  },
  set(this: object, value: unknown): void {
    Object.defineProperty(this, 'table', { value, writable: true });
  },
};

/** A plain object whose `table` calls `build`, and is otherwise like any property of its own. */
export function withLazyTable<Table>(build: () => Table): { table: Table } {
  const object = Object.defineProperty({}, BUILD, { value: build });
  return Object.defineProperty(object, 'table', TABLE) as { table: Table };
}
