import type { Policy } from './policy.ts';

/** Returns a getter for what `build` makes of the policy in force. It is built once for each policy. */
export function fromPolicy<Value>(
  services: { readonly policy: Policy },
  build: (policy: Policy) => Value,
): () => Value {
  let last = { policy: services.policy, value: build(services.policy) };
  return () => {
    const { policy } = services;
    if (policy !== last.policy) last = { policy, value: build(policy) };
    return last.value;
  };
}
