// Preloaded, this shows the loader what it would see in a process that musl runs.
const fs = require('node:fs');

const { existsSync, readFileSync } = fs;
fs.existsSync = (path) => String(path).startsWith('/lib/ld-musl-') || existsSync(path);
fs.readFileSync = (path, options) =>
  path === '/proc/self/maps'
    ? '7f3a1c000000-7f3a1c014000 r--p 00000000 00:2b 917 /lib/ld-musl-x86_64.so.1\n'
    : readFileSync(path, options);
