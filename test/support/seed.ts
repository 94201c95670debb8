// Mocha loads this as it loads the suites. The runner itself would get another copy of fast-check.
import fc from 'fast-check';

fc.configureGlobal({ seed: 20_261_231 });
