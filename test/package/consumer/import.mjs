import { capabilities, killTree, snapshot, snapshotAsync, status } from 'proctable';
import exercise from './exercise.cjs';

await exercise({ capabilities, killTree, snapshot, snapshotAsync, status });
