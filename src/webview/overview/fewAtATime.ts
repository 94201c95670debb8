import { useEffect, useReducer, useRef } from 'preact/hooks';

/** The keys whose elements may be there now: those of the last render, and the first `most` others. The rest follow after each paint. */
export function useFewAtATime(keys: string[], most: number): Set<string> {
  const built = useRef(new Set<string>());
  const [, renderAgain] = useReducer<number, void>((renders) => renders + 1, 0);
  const due = new Set([...new Set(keys).difference(built.current)].slice(Math.max(most, 1)));
  built.current = new Set(keys).difference(due);
  useEffect(() => void (due.size && renderAgain()));
  return built.current;
}
