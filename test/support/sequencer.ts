import { BaseSequencer } from 'vitest/node';

const startsProcesses = ({ moduleId }) => /\/test\/(cli|browser)\//.test(moduleId);

/** With no earlier run to go by, Vitest takes short files for quick ones, and would leave the slowest to the end. */
export class SlowestFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).toSorted((a, b) => startsProcesses(b) - startsProcesses(a));
  }
}
