import { expect, test } from 'vitest';
import { Workload } from '../../../src/cost-limit/queue/workload.ts';
import { times } from '../../support/client.ts';

/** An API that has served a screen in 10 ms, five times a second, on a clock that the test moves. */
function calmApi() {
  const workload = new Workload();
  let now = 1.8e12;
  const wait = (ms) => {
    now += ms;
    workload.check(now);
  };
  const start = (name) => {
    const run = { kind: workload.usual.kindOf(name) };
    workload.start(run, now);
    return () => workload.finish(run, now, false);
  };
  const serve = (name, ms, count = 1) => {
    const finishes = times(count, () => start(name));
    wait(ms);
    for (const finish of finishes) finish();
    wait(0);
  };
  times(24, () => {
    serve('screen', 10);
    wait(190);
  });
  return { wait, serve, flood: () => times(60, () => start('scrape')), limit: () => workload.limit };
}

test('one request that is on time by luck does not hide a flood', () => {
  const api = calmApi();
  api.flood();
  api.wait(1100);
  api.serve('screen', 10);
  api.serve('screen', 300, 3);
  expect(api.limit()).toBeLessThan(10);
});

test('late requests add up, although some between them are only slow', () => {
  const api = calmApi();
  api.flood();
  for (const ms of [200, 80, 200, 80, 200]) api.serve('screen', ms);
  expect(api.limit()).toBeLessThan(10);
});

test('a kind that was first timed as the flood began is no sign that the API keeps up', () => {
  const api = calmApi();
  api.serve('export', 150, 6);
  api.flood();
  times(3, () => {
    api.serve('export', 150);
    api.serve('screen', 200);
  });
  expect(api.limit()).toBeLessThan(10);
});

test('a flood whose requests finish in waves is one flood', () => {
  const api = calmApi();
  times(3, () => {
    const finishes = api.flood();
    api.serve('screen', 200);
    for (const finish of finishes) finish();
    api.wait(1);
  });
  expect(api.limit()).toBeLessThan(10);
});

test('an API that has coped with a flood is not limited for three late requests', () => {
  const api = calmApi();
  const finishes = api.flood();
  api.wait(1100);
  api.serve('screen', 10, 3);
  for (const finish of finishes) finish();
  api.serve('screen', 300, 3);
  expect(api.limit()).toBe(Number.POSITIVE_INFINITY);
});
