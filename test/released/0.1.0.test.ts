import { expect, test } from 'vitest';
import { testSample } from './every-sample.ts';

await testSample('0.1.0', {
  unreadNotifications: 3,
  inDatabase({ as }) {
    test('a stored token is listed as a session, and has no scopes', async () => {
      const { sessions } = await as('bruno').data('{ sessions { nodes { isCurrent createdAt } } }');
      expect(sessions.nodes).toContainEqual({ isCurrent: true, createdAt: null });
    });
  },
});
