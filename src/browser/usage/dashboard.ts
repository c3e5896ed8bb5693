import { box, element, fill } from '../dom.ts';
import { type ApiError, apiErrorOf, type Report, type UsageApi } from './api.ts';
import { BudgetCards } from './budget-cards.ts';
import { csvButton } from './csv-button.ts';
import { failedScreen, layOut, screenOf } from './layout.ts';
import { lookUp } from './look-up.ts';
import type { Parts } from './screen.ts';
import { currentView, type View } from './view.ts';

const TICK_MS = 250;
const BUDGET_EVERY_MS = 2000;
const REPORT_EVERY_MS = 30_000;

/** All that is on the screen follows from this. With both a report and a problem, the report is out of date. */
interface State {
  readonly view: View;
  readonly report?: Report | undefined;
  readonly problem?: ApiError | undefined;
}

/** Shows the view that the address names, as one credential may see it, and refreshes it until it is closed. */
export class Dashboard {
  readonly #api: UsageApi;
  readonly #main: HTMLElement;
  readonly #onClose: (problem?: string) => void;
  readonly #parts: Parts;
  readonly #alert = element('p', { className: 'problem', role: 'alert' });
  readonly #content = box('view');
  readonly #closed = new AbortController();
  #drawing = new AbortController();
  /** The address's view. It is ahead of the state's while its report loads. */
  #wanted = currentView();
  #state: State | undefined;

  constructor(api: UsageApi, main: HTMLElement, onClose: (problem?: string) => void) {
    this.#api = api;
    this.#main = main;
    this.#onClose = onClose;
    this.#parts = {
      cards: new BudgetCards(),
      csvButton: csvButton(api),
      lookUp: lookUp(api),
      forgetKey: () => this.#close(),
    };
  }

  open(): void {
    const follow = () => {
      this.#wanted = currentView();
      this.#load();
    };
    addEventListener('hashchange', follow, { signal: this.#closed.signal });
    this.#load();
    this.#every(TICK_MS, () => this.#parts.cards.tick());
    this.#every(BUDGET_EVERY_MS, () => this.#refreshBudget());
    // A replay is heavy, and its form may be half filled in.
    this.#every(REPORT_EVERY_MS, () => this.#wanted.page !== 'what-if' && this.#load());
  }

  async #load(): Promise<void> {
    const view = this.#wanted;
    this.#content.ariaBusy = String(view !== this.#state?.view);
    const answer = await this.#api.report(view).catch(apiErrorOf);
    if (view !== this.#wanted) return;
    if (answer instanceof Error) this.#fail(view, answer);
    else this.#show({ view, report: answer });
  }

  async #refreshBudget(): Promise<void> {
    const state = this.#state;
    if (state?.view !== this.#wanted) return;
    // The whole report is read again, so that the alert stays until everything is up to date.
    if (state.problem?.fault === 'outage') return this.#load();
    if (!this.#parts.cards.element.isConnected) return;
    const answer = await this.#api.budget(state.view).catch(apiErrorOf);
    if (state !== this.#state) return;
    if (answer instanceof Error) this.#fail(state.view, answer);
    else this.#parts.cards.show(answer);
  }

  #fail(view: View, problem: ApiError): void {
    if (problem.fault === 'credential') this.#close(problem.message);
    else this.#show({ view, problem, report: view === this.#state?.view ? this.#state.report : undefined });
  }

  #show(state: State): void {
    if (this.#closed.signal.aborted) return;
    const before = this.#state;
    const { view, report, problem } = state;
    this.#state = state;
    if (!before) fill(this.#main, this.#alert, this.#content);
    this.#content.ariaBusy = 'false';
    const alert = problem && report ? `${problem.message} What is shown may be out of date.` : '';
    if (alert !== this.#alert.textContent) fill(this.#alert, alert);
    if (view === before?.view && report === before.report) return;

    redrawInPlace(this.#content, () => this.#draw(state));
    if (view.page === before?.view.page && view.client === before.view.client) return;
    this.#content.querySelector('h1')?.focus();
  }

  #draw({ view, report, problem }: State): void {
    this.#drawing.abort();
    this.#drawing = new AbortController();
    const context = { ...this.#parts, view, signal: this.#drawing.signal };
    const screen = report ? screenOf(report, context) : failedScreen(problem?.message);
    document.title = `${screen.title} · API usage`;
    fill(this.#content, ...layOut(screen, report, context));
  }

  /** Repeats `work` until the dashboard is closed, except while the browser tab is hidden. */
  #every(ms: number, work: () => unknown): void {
    setTimeout(async () => {
      if (this.#closed.signal.aborted) return;
      if (!document.hidden) await work();
      this.#every(ms, work);
    }, ms);
  }

  #close(problem?: string): void {
    if (this.#closed.signal.aborted) return;
    this.#closed.abort();
    this.#drawing.abort();
    this.#onClose(problem);
  }
}

/** Replaces the content of `view`, and leaves the reader where they were: scrolling, focus and open `<details>`. */
function redrawInPlace(view: HTMLElement, redraw: () => void): void {
  const focused = document.activeElement;
  const focusedCard = focused?.closest('section');
  const opened = [...view.querySelectorAll('details[open]')];
  const tables = [...view.querySelectorAll('.table')].map(({ id, scrollLeft }) => ({ id, scrollLeft }));
  // The card at the top of the window stays there, even if those above it grow.
  const anchor =
    scrollY > 0
      ? [...view.querySelectorAll('section')].find((card) => card.getBoundingClientRect().bottom > 0)
      : undefined;
  const top = anchor?.getBoundingClientRect().top ?? 0;

  redraw();

  for (const details of opened) successorOf(details)?.setAttribute('open', '');
  for (const { id, scrollLeft } of tables) document.getElementById(id)?.scrollTo({ left: scrollLeft });
  const moved = anchor && successorOf(anchor);
  if (moved) scrollBy(0, moved.getBoundingClientRect().top - top);
  // "Show more" has no successor, so its table takes the focus.
  const table = focusedCard && successorOf(focusedCard)?.querySelector<HTMLElement>('.table');
  if (focused) (successorOf(focused) ?? table)?.focus({ preventScroll: true });
}

/** A link has no id, since a page may have two to the same place. */
function successorOf(old: Element): HTMLElement | null | undefined {
  return old.id ? document.getElementById(old.id) : [...document.links].find((link) => link.isEqualNode(old));
}
