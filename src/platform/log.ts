import { type DestinationStream, type LevelWithSilent, type Logger, pino } from 'pino';
import { messageOf, rootCause } from './errors.ts';

export type { Logger };

export function createLogger(level: LevelWithSilent, destination?: DestinationStream): Logger {
  return pino(
    {
      level,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: describeError },
    },
    destination,
  );
}

/** Names what is kept, because drivers attach statements, parameters and passwords to their errors. */
function describeError(error: unknown) {
  const cause = rootCause(error);
  if (!(cause instanceof Error)) return { message: String(cause) };
  return {
    type: cause.name,
    message: messageOf(cause),
    code: 'code' in cause ? cause.code : undefined,
    stack: cause.stack,
  };
}
