import { type GraphQLError, OperationTypeNode } from 'graphql';
import { httpError, type Quote, type Refusal, selectedFields } from '../cost-limit/index.ts';

type Scopes = readonly string[];

/** The scopes that a field, named as `Type.field`, needs. Undefined closes it to every credential that has scopes. */
export type RequiredScopes = (field: string) => Scopes | undefined;

/** Refuses the whole operation if any of its fields needs more than `granted`. */
export function scopeRefusal(
  granted: Scopes | undefined,
  { operation, price }: Quote,
  requiredScopes: RequiredScopes | undefined,
): Refusal | undefined {
  if (!granted) return undefined;
  if (!requiredScopes) {
    const type = operation.definition.operation;
    return refusalFor(`A ${type}`, [type === OperationTypeNode.MUTATION ? 'write' : 'read'], granted);
  }
  for (const field of selectedFields(price.plan)) {
    const isIntrospection = /(^|\.)__/.test(field);
    const refusal = isIntrospection ? undefined : refusalFor(field, requiredScopes(field), granted);
    if (refusal) return refusal;
  }
  return undefined;
}

/** For a resolver whose scopes depend on its arguments. Returns the 403 to throw, if `granted` is too little. */
export function insufficientScope(
  subject: string,
  required: Scopes | undefined,
  granted: Scopes | undefined,
): GraphQLError | undefined {
  const refusal = granted && refusalFor(subject, required, granted);
  return refusal && httpError(refusal);
}

function refusalFor(subject: string, required: Scopes | undefined, granted: Scopes): Refusal | undefined {
  const refusal = { code: 'INSUFFICIENT_SCOPE', kind: 'forbidden' } as const;
  if (!required) return { ...refusal, message: `${subject} is closed to a key or token that has scopes.` };
  const scope = required.find((it) => !granted.includes(it));
  return scope === undefined ? undefined : { ...refusal, message: `${subject} needs the scope "${scope}".` };
}
