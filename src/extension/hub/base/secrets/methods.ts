import type { Local, Remote } from '../../../protocol/rpc.ts';

export interface MaskMethods {
  /** Replaces the credentials in each text. */
  mask(texts: string[]): string[];
}

/** The rules are large, and load only once there is something to mask. */
export const maskMethods: Local<MaskMethods> = { mask: async (texts) => (await import('./mask.ts')).maskAll(texts) };

export type Mask = Remote<MaskMethods>['mask'];
