import type { DirectiveNode, ValueNode } from 'graphql';

export function directiveOf(
  { directives }: { readonly directives?: readonly DirectiveNode[] },
  name: string,
): DirectiveNode | undefined {
  return directives?.find((directive) => directive.name.value === name);
}

/** The arguments of a directive or a field, by name. */
export function argumentsOf(node: Pick<DirectiveNode, 'arguments'> | undefined): Map<string, ValueNode> {
  return new Map(node?.arguments?.map(({ name, value }) => [name.value, value]));
}
