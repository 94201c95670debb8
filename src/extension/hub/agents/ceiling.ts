// A resume, a fork or a move must not end with wider permissions than the conversation had.

/** The values of one control, from the narrowest to the widest. Neither of two in one group lies within the other. */
export type Order = readonly (readonly string[])[];

/** `value`, if it is known to allow no more than `ceiling` does, and otherwise `ceiling`. */
export function atMost(order: Order, value: string | undefined, ceiling: string | undefined): string | undefined {
  if (!ceiling) return value;
  const [rank, most] = [value, ceiling].map((each) => order.findIndex((group) => group.includes(each ?? ''))) as [
    number,
    number,
  ];
  const within = most === order.length - 1 || (rank >= 0 && rank < most) || (rank === 0 && most < 0);
  return within ? value : ceiling;
}
