import type { GraphiQLOptions } from 'graphql-yoga';
import { draftOf } from './draft.ts';
import { addShortcuts, fitEditorsToScreen, readEditors, setMarker, watchEditors } from './editors.ts';
import { keepEstimating } from './estimator.ts';
import { createPanel } from './panel.ts';
import { runOperation } from './runner.ts';
import { restoreTabs, takeLinkedQuery } from './saved-tabs.ts';
import { loadSchema } from './schema.ts';
import { Store } from './state.ts';
import { headersFrom, type Params, Transport } from './transport.ts';
import { markerOf } from './views.ts';

const WELCOME = `# Write an operation here. The panel below shows its price.
#
#   Ctrl-Enter   Run the operation at the cursor
#   Ctrl-Space   Complete a name
#   Escape       Leave the editor

`;

const { options, workers }: { options: GraphiQLOptions; workers: Record<string, string> } = JSON.parse(
  document.getElementById('setup')?.textContent ?? '',
);

globalThis.MonacoEnvironment = { globalAPI: true, getWorkerUrl: (_, label) => workers[label] };
document.title = options.title ?? document.title;

// Yoga's GraphiQL bundle has run by the time of this event.
document.addEventListener('DOMContentLoaded', () => {
  const store = new Store();
  const transport = new Transport(options);
  let chosenName: string | null | undefined;

  // A change of tab edits one editor after another, so wait until it has edited them all.
  const updateDraft = () =>
    queueMicrotask(() => {
      const texts = readEditors();
      if (texts) store.update({ draft: draftOf(texts, chosenName) });
    });

  restoreTabs(options);
  watchEditors(updateDraft);
  fitEditorsToScreen();
  addShortcuts();
  keepEstimating(store, transport);
  store.watch((state) => setMarker(markerOf(state)));
  document.body.append(createPanel(store));

  YogaGraphiQL.renderYogaGraphiQL(document.getElementById('root'), {
    // Without a default of ours, Yoga opens its own welcome on every visit.
    defaultQuery: WELCOME,
    ...options,
    query: takeLinkedQuery(),
    // GraphiQL passes `documentAST` with each run, and not with its own introspection query.
    fetcher: (params: Params, context: { headers?: object }) =>
      'documentAST' in context
        ? runOperation(store, transport, params, headersFrom(context.headers))
        : loadSchema(store, transport, params),
    onTabChange({ tabs, activeTabIndex }: TabsState) {
      const active = tabs[activeTabIndex];
      chosenName = active?.operationName;
      store.setTabs(
        tabs.map(({ id }) => id),
        active?.id ?? '',
      );
      updateDraft();
    },
    // Replaces Yoga's handler, which copies the query into the URL, including any secret written in it.
    onEditQuery() {},
  });
});
