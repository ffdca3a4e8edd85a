/** Few enough to leave Node's thread pool to the rest of the process, too. */
const FILE_CALLS_AT_ONCE = 8;

/** Keeps the order. After a failure it starts nothing more, and rejects only once nothing is running. */
export async function mapPooled<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
  width = FILE_CALLS_AT_ONCE,
): Promise<Result[]> {
  const results: Result[] = [];
  const failures: unknown[] = [];
  const queue = items.entries();
  const drain = async () => {
    for (const [index, item] of queue) {
      if (failures.length > 0) return;
      try {
        results[index] = await work(item);
      } catch (error) {
        failures.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: width }, drain));
  if (failures.length > 0) throw failures[0];
  return results;
}

export async function filterPooled<Item>(
  items: readonly Item[],
  test: (item: Item) => Promise<boolean>,
): Promise<Item[]> {
  const passed = await mapPooled(items, test);
  return items.filter((_, index) => passed[index]);
}
