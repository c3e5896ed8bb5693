import { element, fill } from '../dom.ts';
import { usageApi } from './api.ts';
import { keepSecret, keptSecret, secretIn } from './credential.ts';
import { openDashboard } from './dashboard.ts';

const main = element('main');
document.body.append(main);
const kept = keptSecret();
if (kept) open(kept);
else askForKey();

function open(secret: string): void {
  openDashboard(usageApi(secret), main, askForKey);
}

function askForKey(problem = ''): void {
  keepSecret(undefined);
  document.title = 'API usage';
  // The input has no `name`, so the key cannot end up in a URL even if the browser submits the form.
  const key = element('input', { id: 'key', type: 'password', required: true, autocomplete: 'off' });
  key.placeholder = 'csk_…';
  const keep = element('input', { type: 'checkbox' });
  const submit = element('button', { className: 'primary' }, 'Show usage');

  function onsubmit(event: Event): void {
    event.preventDefault();
    submit.disabled = true;
    const secret = secretIn(key.value);
    if (keep.checked) keepSecret(secret);
    open(secret);
  }

  const form = element(
    'form',
    { className: 'card sign-in', onsubmit },
    element('h1', {}, 'API usage'),
    element('p', {}, 'See your plan, what is left of it, and where the points went.'),
    element('label', { htmlFor: 'key' }, 'API key or admin token'),
    key,
    element('p', { className: 'problem', role: 'alert' }, problem),
    element('label', { className: 'check' }, keep, 'Keep it in this tab, so that I can reload'),
    submit,
    element('small', {}, 'It is sent only to this gateway, and is never part of the page’s address.'),
  );
  fill(main, form);
  key.focus();
}
