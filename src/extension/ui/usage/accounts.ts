// Each account's plan limits, in words.
import { ago, capitalized } from '../../protocol/text.ts';
import { type Account, limitLabel } from '../../protocol/usage.ts';
import type { SessionStore } from '../sessionStore.ts';
import { tilde } from '../tree/sessionItem.ts';

/** The folder tells two logins of one agent apart. */
export const accountName = (store: SessionStore, { agent, home }: Account): string =>
  store.agent(agent).label +
  (store.accounts.filter((each) => each.agent === agent).length > 1 ? ` (${tilde(home)})` : '');

const limitsLine = ({ limits }: Account, now: number): string =>
  [
    ...limits.map((limit) => limitLabel(limit, now)),
    `reported ${ago(Math.min(...limits.map(({ at }) => at)), now)}`,
  ].join(' · ');

export const accountLines = (store: SessionStore, now: number): string[] =>
  store.accounts.map((account) => `${accountName(store, account)}: ${limitsLine(account, now)}`);

/** For a picker of agents. The age comes first, since a long line is cut at its end. */
export const agentLimits = (store: SessionStore, agent: string): string =>
  store.accounts
    .filter((account) => account.agent === agent)
    .map(
      ({ limits }) =>
        `${capitalized(ago(Math.min(...limits.map(({ at }) => at)), Date.now()))}: ${limits.map((limit) => limitLabel(limit, Date.now())).join(' · ')}`,
    )
    .join('; ');
