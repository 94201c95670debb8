import { packageExtension } from './lib/vsix.ts';

console.log(await packageExtension());
