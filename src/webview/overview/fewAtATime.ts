import { useEffect, useReducer, useRef } from 'preact/hooks';

/**
 * The keys whose elements may be there now: `first` of them at the first render, and later those of the last render and
 * `more` others. The rest follow after each paint.
 */
export function useFewAtATime(keys: string[], first: number, more: number): Set<string> {
  const built = useRef<Set<string>>(undefined);
  const [, renderAgain] = useReducer<number, void>((renders) => renders + 1, 0);
  const due = new Set([...new Set(keys).difference(built.current ?? new Set())].slice(built.current ? more : first));
  built.current = new Set(keys).difference(due);
  useEffect(() => void (due.size && renderAgain()));
  return built.current;
}
