// Prints the C++ sources in the given folders of native/, for binding.gyp.
require('./check-system.js');
const { readdirSync } = require('node:fs');
const { join } = require('node:path');

for (const folder of process.argv.slice(2)) {
  for (const file of readdirSync(join(__dirname, folder)).sort()) {
    if (file.endsWith('.cc')) console.log(`native/${folder}/${file}`);
  }
}
