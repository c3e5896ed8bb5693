import type { Plugin } from 'graphql-yoga';
import { assertDocumentSize } from '../../pricing/documents.ts';
import { operationIn } from '../../pricing/operation.ts';
import { RefusalError } from '../../refusal.ts';
import { httpError } from '../http.ts';
import type { ServerMeter } from '../server-meter.ts';
import { OPERATION, type Tracked } from './operation.ts';
import type { CostLimitContext } from './options.ts';

/** Puts the meter's limits around Yoga's own parser and validator, whichever plugins have set them. */
export function useDocumentLimits<Context extends object>({
  guard,
  meter,
}: ServerMeter<Context, Request>): Pick<
  Plugin<Context & Tracked<Context> & Partial<CostLimitContext>>,
  'onParse' | 'onValidate'
> {
  return {
    onParse({ context, params: { source }, parseFn, setParseFn }) {
      const operation = context[OPERATION];
      if (!operation || operation.ticket) return undefined;
      refusing(() => assertDocumentSize(typeof source === 'string' ? source : source.body, meter.limits));
      setParseFn((text) => refusing(() => guard.parse(operation.caller, text, parseFn)));
      // Yoga checks the operation's name too, but with a code and a status of its own.
      return ({ result }) => {
        if (result && !(result instanceof Error))
          refusing(() => operationIn(result, context.params.operationName));
      };
    },

    onValidate({ context, params: { schema, documentAST }, validateFn, setValidationFn }) {
      const operation = context[OPERATION];
      if (!operation || operation.ticket) return;
      const { variables, operationName } = context.params;
      operation.args = { schema, document: documentAST, variableValues: variables, operationName };
      setValidationFn(guard.validator(operation.caller, validateFn));
    },
  };
}

function refusing<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof RefusalError ? httpError(error.refusal) : error;
  }
}
