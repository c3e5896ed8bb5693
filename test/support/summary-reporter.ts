import { missingPackages } from './programs.ts';

/** Ends the run with what was skipped and why, and then one line of totals. */
export default class SummaryReporter {
  onTestRunEnd(modules, unhandledErrors) {
    const count = (state) => modules.flatMap((module) => [...module.children.allTests(state)]).length;
    const suites = modules.flatMap((module) => [module, ...module.children.allSuites()]);
    let failed =
      count('failed') + unhandledErrors.length + suites.filter((suite) => suite.errors().length).length;

    const skipped = count('skipped');
    if (skipped > 0 && missingPackages.length > 0) {
      console.log(`Skipped ${skipped} tests. To run them: apt-get install ${missingPackages.join(' ')}`);
    }
    if (skipped > 0 && process.env.CI === 'true') {
      console.log('Under CI=true, a skipped test counts as failed.');
      failed += skipped;
      process.exitCode = 1;
    }
    console.log(`${count('passed')} passed, ${failed} failed`);
  }
}
