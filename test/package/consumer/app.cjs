const proctable = require('proctable');
const treeKill = require('proctable/tree-kill');
const { everything } = require('./everything.cjs');

everything({ ...proctable, treeKill }).then(console.log);
