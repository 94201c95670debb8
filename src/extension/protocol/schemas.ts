// The schemas that pages' messages are checked with. A window loads them late, as one bundle.
export { checked, pageIntents, pageMessageSchema, windowIntents } from './intents.ts';
export { overviewIntents } from './overviewIntents.ts';
export { usageIntents } from './usageIntents.ts';
