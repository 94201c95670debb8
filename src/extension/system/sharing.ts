/** Returns a function that gives one copy for all equal values. It keeps each for good, so it suits those of which there are few. */
export function sharing(): <T>(value: T) => T {
  const [plain, objects] = [new Map<unknown, unknown>(), new Map<unknown, unknown>()];
  return <T>(value: T): T => {
    const [known, name] = typeof value === 'object' ? [objects, JSON.stringify(value)] : [plain, value];
    if (!known.has(name)) known.set(name, value);
    return known.get(name) as T;
  };
}
