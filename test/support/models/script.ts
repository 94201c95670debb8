// What the scripted models do. The newest prompt holds the steps, one to a line or between " ;; ". One step is played
// for each request, and the turn then ends with "Done.". A prompt without steps is echoed.
//
//   @say TEXT        reply and end the turn. TEXT may be a JSON string
//   @tell TEXT       say this before the next step's call
//   @think TEXT      think before the next step
//   @slow TEXT       like say, a word at a time
//   @gate NAME       begin a reply that the test goes on with, through `model.gate(NAME)`
//   @run COMMAND     a command that needs no approval
//   @ask-run COMMAND a command that asks first
//   @write PATH TEXT, @edit PATH OLD NEW, @read PATH
//   @question        ask which colour
//   @agent PROMPT    start a subagent
//   @tool NAME JSON  any tool
//   @tools JSON      calls in parallel: [[NAME, INPUT], …]
//   @script CODE     JavaScript that calls tools, as most of Codex's models write it
//   @error STATUS [N]  fail N times, or always
//   @drop            cut the first stream short
//   @garble          say something and make a call that cannot be parsed, the first time
//   @ask-later       ask which colour without waiting, as Codex's default model does
//   @picture         generate an image
import { EventEmitter, on } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Step {
  verb: string;
  rest: string;
  prose?: string;
  thought?: string;
}

export const AT_LIMIT: Step = { verb: 'error', rest: '429' };

export const unquoted = (text: string): string => (text.startsWith('"') ? (JSON.parse(text) as string) : text);
export const wordsIn = (text: string): string[] => (text.match(/"(?:[^"\\]|\\.)*"|\S+/g) ?? []).map(unquoted);

export const COLOURS = [
  { label: 'Red', description: 'Warm' },
  { label: 'Blue', description: 'Cool' },
];

/** One pixel, as PNG. */
export const PICTURE =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

/** A reply that stays open until the test ends it. */
export class Gate {
  private readonly events = new EventEmitter();
  private readonly said = on(this.events, 'text', { close: ['end'] });

  say(text: string): void {
    this.events.emit('text', text);
  }

  end(text = ' Released.'): void {
    this.say(text);
    this.events.emit('end');
  }

  async *tokens(): AsyncGenerator<string> {
    yield 'Holding.';
    for await (const [text] of this.said) yield String(text);
  }
}

export class Script {
  /** Every prompt that reached a model, once for each turn that it began. */
  readonly prompts: string[] = [];
  /** The latest requests, whole. */
  readonly requests: string[] = [];
  /** Rewrites a prompt into steps, so that a prompt can read as a person's. */
  translate: (prompt: string) => string = (prompt) => prompt;
  /** Awaited before each reply, so that a test can make the model take its time. */
  before: () => unknown = () => {};
  /** The account's plan, as the providers' headers tell it. At 100 percent, requests are refused. */
  plan: { percent: number; weekPercent?: number; resetsAt?: number } = { percent: 13 };
  /** What each answered request was billed. */
  readonly bills: { agent: string; input: number; output: number }[] = [];
  private readonly gates = new Map<string, Gate>();
  private readonly attempts = new Map<string, number>();

  /** In seconds. */
  get resetsAt(): number {
    return Math.floor((this.plan.resetsAt ??= Date.now() + 3_600_000) / 1000);
  }

  gate(name: string): Gate {
    if (!this.gates.has(name)) this.gates.set(name, new Gate());
    return this.gates.get(name)!;
  }

  /** The step for a prompt that has had `replies` replies so far. */
  step(prompt: string, replies: number, request: string): Step {
    if (this.requests.push(request) > 20) this.requests.shift();
    if (!replies) this.prompts.push(prompt);
    const steps: Step[] = [];
    let lead: Partial<Step> = {};
    for (const line of this.translate(prompt)
      .split(/\n| ;; /)
      .filter((each) => /^@[a-z-]+( |$)/.test(each))) {
      const [, verb = '', rest = ''] = /^@(\S+) ?(.*)$/s.exec(line) ?? [];
      if (verb === 'tell' || verb === 'think')
        lead = { ...lead, [verb === 'tell' ? 'prose' : 'thought']: unquoted(rest) };
      else {
        steps.push({ ...lead, verb, rest });
        lead = {};
      }
    }
    const step = steps[replies] ?? {
      verb: 'say',
      rest: JSON.stringify(steps.length ? 'Done.' : `Echo: ${prompt.slice(0, 200)}`),
    };
    if (!['error', 'drop', 'garble'].includes(step.verb)) return step;
    const attempt = (this.attempts.get(prompt) ?? 0) + 1;
    this.attempts.set(prompt, attempt);
    return attempt <= (step.verb === 'error' ? Number(step.rest.split(' ')[1] ?? Infinity) : 1)
      ? step
      : { verb: 'say', rest: 'Recovered.' };
  }

  /** The prose of a step, as it streams. */
  async *tokens({ verb, rest, prose }: Step): AsyncGenerator<string> {
    await this.before();
    if (verb === 'garble') return yield 'A false start.';
    if (verb === 'gate') return yield* this.gate(rest).tokens();
    const text =
      verb === 'drop' ? 'This is cut off' : verb === 'say' || verb === 'slow' ? unquoted(rest) : (prose ?? '');
    for (const word of text.match(text.length > 5000 ? /[^]{1,2000}/gu : /\s*\S+\s*/g) ?? []) {
      yield word;
      if (verb === 'slow') await sleep(35);
    }
  }
}
