import { afterEach } from 'vitest';
import { stopFixtures } from './fixtures.mjs';

if (!process.env.PROCTABLE_FIXTURES) throw new Error('Run the tests with `npm test`');

afterEach(stopFixtures);
