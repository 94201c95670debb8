import type { Decoded } from './files/format.ts';
import type { AgentFiles } from '../agents/contract.ts';

export const journalPath = (id: string): string => `/${encodeURIComponent(id)}`;

/** A transcript that an adapter wrote into memory, already decoded. */
export const journalFiles: AgentFiles = {
  format: {
    roots: () => [{ path: '/', depth: 0 }],
    identify: (path) => decodeURIComponent(path.slice(1)),
    segments: async (_source, id, filesOf) => filesOf(id).map(({ path, size }) => ({ path, end: size, dialect: '' })),
    decode: (record) => record as Decoded,
  },
};
