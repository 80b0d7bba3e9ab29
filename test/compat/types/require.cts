import theirFind = require('find-process');
import theirUsage = require('pidusage');
import api = require('proctable');
import find = require('proctable/find-process');
import killPort = require('proctable/kill-port');
import pidtree = require('proctable/pidtree');
import pidusage = require('proctable/pidusage');
import psList = require('proctable/ps-list');
import psTree = require('proctable/ps-tree');
import remy = require('proctable/pstree.remy');
import treeKill = require('proctable/tree-kill');
import theirTree = require('ps-tree');
import theirKill = require('tree-kill');

import { pidtree as named } from 'proctable/pidtree';
import byDefault, { type ProcessDescriptor } from 'proctable/ps-list';
import type { Same } from './same.cjs';

treeKill satisfies typeof theirKill;
find satisfies typeof theirFind.default;
true satisfies Same<Required<find.ProcessInfo>, Required<theirFind.ProcessInfo>>;
true satisfies Same<find.FindMethod, theirFind.FindMethod>;
find satisfies find.FindFunction & theirFind.FindFunction;
psTree satisfies typeof theirTree;
pidusage satisfies typeof theirUsage;
true satisfies Same<psTree.PS, theirTree.PS>;
true satisfies Same<pidusage.Status, theirUsage.Status>;

pidtree(1) satisfies Promise<pidtree.Result[]>;
pidtree.default(1, { advanced: true }) satisfies Promise<pidtree.AdvancedResult[]>;
named(1, { root: true }) satisfies Promise<number[]>;
remy.hasPS satisfies boolean;
find.default('name', /a/, true) satisfies Promise<find.ProcessInfo[]>;
killPort(3000) satisfies Promise<killPort.Result>;
psList() satisfies Promise<ProcessDescriptor[]>;
psList.default({ all: false }) satisfies Promise<psList.ProcessDescriptor[]>;
byDefault satisfies typeof psList;

// The API's own declarations compile with no `types` and no `lib` beyond the target's.
api.killTree(1, { killSignal: 'SIGINT' }) satisfies Promise<api.KillReport>;
