import { type Build, PROTOCOL } from './hub.ts';

/** Set by the bundler. Absent when tests run the sources directly. */
declare const MUSTER_BUILD: Omit<Build, 'protocol'> | undefined;

export const BUILD: Build = {
  protocol: PROTOCOL,
  ...(typeof MUSTER_BUILD === 'undefined' ? { version: '0.0.0', builtAt: 0 } : MUSTER_BUILD),
};
