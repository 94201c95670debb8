/** One agent's folder on one machine. */
export interface Place {
  agent: string;
  /** Empty for an agent whose conversations are held in memory. */
  home: string;
  host?: string;
}

export const placeId = ({ agent, home, host }: Place): string => `${agent} ${host ?? ''} ${home}`;
