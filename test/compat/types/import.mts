import type * as theirPidtree from 'pidtree';
import type theirUsage from 'pidusage';
import find, { type FindFunction, type FindMethod, type ProcessInfo } from 'proctable/find-process';
import killPort from 'proctable/kill-port';
import pidtree, {
  type AdvancedResult,
  pidtree as named,
  type Options,
  type Result,
} from 'proctable/pidtree';
import pidusage, { clear, type Status } from 'proctable/pidusage';
import psList, { type Options as ListOptions, type ProcessDescriptor } from 'proctable/ps-list';
import psTree, { type PS } from 'proctable/ps-tree';
import remy from 'proctable/pstree.remy';
import treeKill from 'proctable/tree-kill';
import type * as theirList from 'ps-list';
import type theirTree from 'ps-tree';
import type theirKill from 'tree-kill';
import type { Same } from './same.cjs';

true satisfies Same<typeof treeKill, typeof theirKill>;
pidtree satisfies typeof theirPidtree.default;
named satisfies typeof theirPidtree.pidtree;
psTree satisfies typeof theirTree;
psList satisfies typeof theirList.default;
pidusage satisfies typeof theirUsage;
clear satisfies typeof theirUsage.clear;

true satisfies Same<Required<Options>, Required<theirPidtree.Options>>;
true satisfies Same<Result, theirPidtree.Result>;
true satisfies Same<AdvancedResult, theirPidtree.AdvancedResult>;
true satisfies Same<PS, theirTree.PS>;
true satisfies Same<Required<ListOptions>, Required<theirList.Options>>;
true satisfies Same<ProcessDescriptor, theirList.ProcessDescriptor>;
true satisfies Same<Required<ProcessDescriptor>, Required<theirList.ProcessDescriptor>>;
true satisfies Same<Status, theirUsage.Status>;

// Each overload is chosen, and types its callback.
treeKill(1, 'SIGKILL', (error) => error?.message);
pidtree('1', (_, pids) => pids satisfies number[]);
pidtree(1, { root: true, advanced: true }, (_, links) => links satisfies AdvancedResult[]);
(await pidtree(1, { advanced: true })) satisfies AdvancedResult[];
psTree(1, (_, children) => children satisfies readonly PS[]);
remy('1', (_, pids) => pids satisfies number[]);
(await killPort('3000', 'udp')).code satisfies number;
(await find('port' satisfies FindMethod, 80)) satisfies ProcessInfo[];
find satisfies FindFunction;
pidusage(1, (_, stat) => stat.cpu satisfies number);
pidusage([1, '2'], { useGwmi: true }, (_, stats) => stats[1].cpu satisfies number);
(await pidusage('1', { maxage: 1 })) satisfies Status;
(await pidusage([1])) satisfies Record<string, Status>;

// @ts-expect-error: there is no promise form
treeKill(1).then;
// @ts-expect-error: the option is misspelt
pidtree(1, { rot: true });
// @ts-expect-error: the callback is required
psTree(1);
// @ts-expect-error: `all` is a boolean
psList({ all: 'yes' });
// @ts-expect-error: several processes have no one figure
(await pidusage([1])).cpu satisfies number;
// @ts-expect-error: there is no such search
find('user', 'root');
// @ts-expect-error: there is no such protocol
killPort(3000, 'sctp');
