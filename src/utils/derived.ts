/** Returns a getter for what `build` makes of a value that is replaced now and then, such as the policy. */
export function derived<Source, Value>(current: () => Source, build: (source: Source) => Value): () => Value {
  let last = { source: current(), value: build(current()) };
  return () => {
    const source = current();
    if (source !== last.source) last = { source, value: build(source) };
    return last.value;
  };
}
