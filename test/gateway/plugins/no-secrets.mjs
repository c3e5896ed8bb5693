import { GraphQLError } from 'graphql';

const rule = (context) => ({
  Field(node) {
    if (node.name.value === 'secret') context.reportError(new GraphQLError('No secrets.', { nodes: node }));
  },
});

export default { onValidate: ({ addValidationRule }) => addValidationRule(rule) };
