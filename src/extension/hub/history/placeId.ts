/** One agent's folder on one machine. */
export interface Place {
  agent: string;
  /** Empty for an agent whose conversations are held in memory. */
  home: string;
  host?: string;
  /** The list may have some of its conversations from a place in memory, under another agent's name. */
  adopts?: boolean;
}

export const placeId = ({ agent, home, host }: Place): string => `${agent} ${host ?? ''} ${home}`;

export const isInMemory = (id: string | undefined): boolean => !!id?.endsWith('  ');
