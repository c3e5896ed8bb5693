import type { Terms, WhatIfReport } from '../../control-plane/usage/what-if.ts';
import { type Child, element } from '../dom.ts';
import { goTo, TERMS, type View } from './view.ts';

const LABELS = {
  capacity: 'Bucket',
  refillPerSecond: 'Refill a second',
  maxQueryCost: 'Most for a request',
  dailyQuota: 'Daily quota',
};

/** Chooses whose traffic is replayed, and on what terms. Each choice becomes the page's address. */
export function whatIfForm(report: WhatIfReport, view: View): HTMLElement {
  const { client, plan, plans, recordedPlans, terms } = report;
  // The busiest plan is only the default, and may be another when the address is opened again.
  const senders = client ? view : { ...view, client: undefined, plan };
  const tryTerms = (terms: Terms) =>
    goTo({ ...senders, ...Object.fromEntries(TERMS.map((term) => [term, String(terms[term] ?? 'none')])) });

  const whose = select('whose', [...new Set([...recordedPlans, plan])], plan);
  whose.onchange = () => goTo({ page: 'what-if', range: view.range, plan: whose.value });

  const matching = plans.filter((it) => TERMS.every((term) => it.terms[term] === terms[term]));
  const names = plans.map(({ name }) => name);
  const preset = select('preset', names, (matching.find(({ name }) => name === plan) ?? matching[0])?.name);
  preset.onchange = () => tryTerms(plans.find(({ name }) => name === preset.value)?.terms ?? terms);

  const inputs = {
    capacity: numberInput('capacity', terms, {}),
    refillPerSecond: numberInput('refillPerSecond', terms, { min: '0.001', step: 'any' }),
    maxQueryCost: numberInput('maxQueryCost', terms, { max: String(terms.capacity) }),
    dailyQuota: numberInput('dailyQuota', terms, { required: false, placeholder: 'None' }),
  };
  const { capacity, refillPerSecond, maxQueryCost, dailyQuota } = inputs;
  capacity.oninput = () => maxQueryCost.setAttribute('max', capacity.value);

  function onsubmit(event: Event): void {
    event.preventDefault();
    tryTerms({
      capacity: capacity.valueAsNumber,
      refillPerSecond: refillPerSecond.valueAsNumber,
      maxQueryCost: maxQueryCost.valueAsNumber,
      dailyQuota: dailyQuota.value ? dailyQuota.valueAsNumber : null,
    });
  }

  return element(
    'form',
    { className: 'terms', onsubmit },
    !client && field('Clients on the plan', whose),
    field('Numbers of the plan', preset),
    ...TERMS.map((term) => field(LABELS[term], inputs[term])),
    element('button', { id: 'replay', className: 'primary' }, 'Replay'),
  );
}

function field(label: string, control: HTMLElement): Child {
  return element('div', {}, element('label', { htmlFor: control.id }, label), control);
}

function select(id: string, names: readonly string[], chosen: string | undefined): HTMLSelectElement {
  return element(
    'select',
    { id },
    chosen === undefined && element('option', { selected: true, disabled: true }, 'Your own'),
    ...names.map((value) => element('option', { value, selected: value === chosen }, value)),
  );
}

function numberInput(term: keyof Terms, terms: Terms, rules: Partial<HTMLInputElement>): HTMLInputElement {
  const value = String(terms[term] ?? '');
  return element('input', {
    id: term,
    type: 'number',
    required: true,
    min: '0',
    max: String(2 ** 31 - 1),
    value,
    ...rules,
  });
}
