import type { ToolCall } from './message.ts';

export interface Choice {
  id: string;
  label: string;
  /** Exactly what the choice grants, beyond this one call. */
  detail?: string;
  allows: boolean;
  takesReason?: boolean;
}

export interface Question {
  id: string;
  text: string;
  options: { label: string; description?: string; preview?: string }[];
  multiple?: boolean;
  freeText?: boolean;
  secret?: boolean;
  optional?: boolean;
}

/** One of several things that a request asks for, which the person can leave out. */
export interface Part {
  id: string;
  title: string;
  detail: string;
  text: string;
  /** It is left out unless the person ticks it. */
  off?: boolean;
}

/** Among an answer's `answers`, this names the parts whose tick the person has changed. */
export const CHANGED_PARTS = 'parts';

export const isTicked = ({ id, off }: Part, changed: string[] = []): boolean => !!off === changed.includes(id);

/** Anything that an agent waits on the person for. */
export interface PendingRequest {
  id: string;
  at: number;
  title: string;
  reason?: string;
  call?: ToolCall;
  callId?: string;
  questions?: Question[];
  /** They say all that `call` does. */
  parts?: Part[];
  url?: string;
  choices: Choice[];
  /** The subagent that asks, if it is not the session itself. */
  from?: string;
  /** What the agent said just before it asked, which may be a warning. */
  said?: string;
  /** The agent goes on working meanwhile. */
  nonBlocking?: boolean;
  /** No single key may approve it. */
  cautious?: boolean;
}

export interface Answer {
  choice: string;
  reason?: string;
  answers?: Record<string, string[]>;
}
