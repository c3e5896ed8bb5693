import { hash } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { SCOPES, type Scope } from '../../core/graph/scopes.ts';
import type { Consent } from '../../people/oauth/grants.ts';
import { htmlDocument, type Markup, markup } from '../pages/markup.ts';

const PERMISSIONS: Readonly<Record<Scope, string>> = {
  read: 'See your profile, email address, timeline and notifications, and every post and profile that you can see',
  write: 'Post, comment, like, follow, block and report as you, delete your posts, and change your profile',
  messages: 'Read your direct messages, and send them as you',
};

const STYLE = markup`
:root { color-scheme: light dark; font: 1rem/1.5 system-ui, sans-serif }
main { max-width: 26rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem; line-height: 1.3 }
label { display: block; margin: 0.75rem 0 }
input { display: block; box-sizing: border-box; width: 100% }
input, button { font: inherit; padding: 0.5rem 0.75rem }
button { min-width: 7rem; margin: 0.5rem 0.5rem 0 0 }
[role="alert"] { border-left: 4px solid #d33; padding-left: 0.75rem; font-weight: 600 }`;

// There is no `form-action`, because browsers would apply it to the redirect to the app.
const POLICY = `default-src 'none'; base-uri 'none'; frame-ancestors 'none'; style-src 'sha256-${hash('sha256', STYLE.source, 'base64')}'`;

export interface Question {
  readonly appName: string;
  readonly consent: Consent;
  readonly email?: string | undefined;
  /** Why the last attempt failed. */
  readonly problem?: string;
}

/** The form has no action, so it posts to the URL that holds the request. */
export function sendConsentPage(res: ServerResponse, status: number, question: Question): void {
  const { appName, consent, email, problem } = question;
  const { host, protocol } = new URL(consent.redirectUri);
  const permissions = SCOPES.filter((scope) => consent.scopes.includes(scope));
  send(
    res,
    status,
    `Connect ${appName}`,
    markup`<h1>Allow <bdi>${appName}</bdi> to use your CafeSocial account?</h1>
<p>It will be able to:</p>
<ul>${permissions.map((scope) => markup`<li>${PERMISSIONS[scope]}</li>`)}</ul>
<p>It will not see your password. You can disconnect it at any time, from your list of sessions.</p>
${problem && markup`<p role="alert">${problem}</p>`}
<form method="post">
<label>Email <input name="email" type="email" autocomplete="username" value="${email}" required></label>
<label>Password <input name="password" type="password" autocomplete="current-password" required></label>
<button name="decision" value="allow">Allow</button>
<button name="decision" value="deny" formnovalidate>Deny</button>
</form>
<p>You will then return to <strong>${protocol.startsWith('http') ? host : 'the app'}</strong>.</p>`,
  );
}

/** For a request whose app or redirect URI cannot be trusted, so that the member is not sent there. */
export function sendErrorPage(res: ServerResponse, status: number, problem: string): void {
  const title = 'This app cannot be connected';
  send(
    res,
    status,
    title,
    markup`<h1>${title}</h1><p role="alert">${problem}</p><p>Nothing has been shared with it.</p>`,
  );
}

function send(res: ServerResponse, status: number, title: string, content: Markup): void {
  res.writeHead(status, {
    'Content-Type': 'text/html; charset=utf-8',
    'Content-Security-Policy': POLICY,
    'Referrer-Policy': 'no-referrer',
    'X-Frame-Options': 'DENY',
  });
  res.end(htmlDocument(title, STYLE, content));
}
