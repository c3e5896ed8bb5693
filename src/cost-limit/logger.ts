export interface MeterLogger {
  info(message: string): void;
  warn(message: string): void;
  error(message: string, cause: unknown): void;
}

/** A logger such as pino, which takes an entry's fields before its message. */
export interface FieldsFirstLogger extends Omit<MeterLogger, 'error'> {
  error(fields: { err: unknown }, message: string): void;
}

export function meterLoggerOf(log: FieldsFirstLogger): MeterLogger {
  return {
    info: (message) => log.info(message),
    warn: (message) => log.warn(message),
    error: (message, err) => log.error({ err }, message),
  };
}
