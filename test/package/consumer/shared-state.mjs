// Prints the exports in which `import` and `require` differ. Two copies would break `instanceof`.
import { createRequire } from 'node:module';

const imported = await import('proctable');
const required = createRequire(import.meta.url)('proctable');
const names = new Set([...Object.keys(required), ...Object.keys(imported)]);
console.log(JSON.stringify([...names].filter((name) => imported[name] !== required[name])));
