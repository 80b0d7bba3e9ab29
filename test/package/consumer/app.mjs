import * as proctable from 'proctable';
import treeKill from 'proctable/tree-kill';
import { everything } from './everything.cjs';

everything({ ...proctable, treeKill }).then(console.log);
