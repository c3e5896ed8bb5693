const EXPIRE_BY_TEST_CLOCK = `
for _, key in ipairs(KEYS) do
  local expiry = redis.call('PEXPIRETIME', key)
  if expiry > 0 and expiry <= NOW then redis.call('DEL', key) end
end`;

/** So far ahead that Redis's own clock expires nothing. Noon, UTC. */
export const FUTURE = Date.UTC(2100, 0, 1, 12);

/** Runs scripts on a real Redis, with the time of `clock` in place of the server's. */
export function onClock(redis, clock) {
  return {
    evalsha: () => Promise.reject(new Error('NOSCRIPT')),
    eval(source, ...rest) {
      const now = clock();
      const time = `{ ${Math.floor(now / 1000)}, ${(now % 1000) * 1000} }`;
      const script = `${EXPIRE_BY_TEST_CLOCK.replace('NOW', now)}\n${source.replace("redis.call('TIME')", time)}`;
      return redis.eval(script, ...rest);
    },
  };
}

export const scriptsOnClock = (redis, clock) => (script, keys, args) =>
  script(onClock(redis, clock), keys, args);
