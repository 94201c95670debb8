// MCP elicitations, as questions for the person and back.
import { arr, type Json, obj, objects, str, strings } from '../../protocol/json.ts';
import type { Answer, PendingRequest, Question } from '../../protocol/requests.ts';

/** A request, and what to send the agent for an answer. `reply` throws on an answer that does not fit. */
export interface Asking {
  request: Omit<PendingRequest, 'id' | 'at'>;
  reply(answer: Answer): Json;
}

function optionsOf(field: Json): { label: string; value: unknown }[] {
  if (field.type === 'boolean')
    return [
      { label: 'Yes', value: true },
      { label: 'No', value: false },
    ];
  const source = field.type === 'array' ? obj(field.items) : field;
  const titled = objects(source.oneOf ?? source.anyOf).map((option) => ({
    label: str(option.title) ?? String(option.const),
    value: option.const,
  }));
  return titled.length
    ? titled
    : arr(source.enum).map((value, index) => ({ label: strings(source.enumNames)[index] ?? String(value), value }));
}

function valueOf(name: string, field: Json, answers: string[]): unknown {
  const options = optionsOf(field);
  const values = answers.map((answer) => options.find(({ label }) => label === answer)?.value ?? answer);
  if (field.type === 'array') return values;
  if (field.type !== 'number' && field.type !== 'integer') return values[0];
  const number = Number(values[0]);
  if (field.type === 'integer' ? Number.isInteger(number) : Number.isFinite(number)) return number;
  throw new Error(`${str(field.title) ?? name} must be a ${field.type === 'integer' ? 'whole ' : ''}number.`);
}

export function elicitation(server: string, message: string, schema: Json, url?: string): Asking {
  const fields = Object.entries(obj(schema.properties)).map(([name, field]) => [name, obj(field)] as const);
  const questions = fields.map(([id, field]): Question => {
    const options = optionsOf(field).map(({ label }) => ({ label }));
    const text = [str(field.title) ?? id, str(field.description)].filter(Boolean).join(': ');
    return {
      id,
      text,
      options,
      multiple: field.type === 'array',
      freeText: !options.length,
      optional: !strings(schema.required).includes(id),
    };
  });
  return {
    request: {
      title: `${server} asks`,
      reason: message,
      questions: questions.length ? questions : undefined,
      url,
      choices: [
        { id: 'accept', label: questions.length ? 'Submit' : 'Allow', allows: true },
        { id: 'decline', label: questions.length ? 'Decline' : 'Deny', allows: false },
      ],
    },
    reply({ choice, answers = {} }) {
      if (choice !== 'accept') return { action: 'decline' };
      const given = fields.flatMap(([name, field]) =>
        answers[name]?.length ? [[name, valueOf(name, field, answers[name])]] : [],
      );
      return { action: 'accept', content: Object.fromEntries(given) };
    },
  };
}
