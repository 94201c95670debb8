// Check Setup.
import type { Feature } from '../feature.ts';
import { checkSetup, type SetupNeeds } from './checks.ts';

export const setupFeature = (needs: SetupNeeds): Feature => ({
  methods: (window) => ({ checkSetup: () => checkSetup(needs, window.caller()) }),
});
