/**
 * The packages that proctable can stand in for. Each is src/compat/NAME.ts, an `export =` of a
 * function, and has an entry under "exports" and "typesVersions" in package.json. `values` and
 * `types` are the names that `import` gets beside the default.
 */
export const DROP_INS = {
  'tree-kill': { values: [], types: [] },
  pidtree: { values: ['pidtree'], types: ['AdvancedResult', 'Options', 'Result'] },
  'ps-tree': { values: [], types: ['PS'] },
  'ps-list': { values: [], types: ['Options', 'ProcessDescriptor'] },
  pidusage: { values: ['clear'], types: ['Options', 'Status'] },
  'pstree.remy': { values: [], types: [] },
  'find-process': {
    values: [],
    types: ['FindConfig', 'FindFunction', 'FindMethod', 'ProcessInfo'],
  },
  'kill-port': { values: [], types: ['Result'] },
};
