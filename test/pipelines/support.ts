import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type PipelineOptions, type PipelineResult, runPipeline } from '../../src/index.js';
import { range, type Trial } from '../support/trial.js';

export function write(t: Trial, name: string, steps: object[] | string): void {
  t.file(`pipelines/${name}.yaml`, typeof steps === 'string' ? steps : JSON.stringify({ steps }, null, 1));
  if (t.url.includes(':')) t.file('lading.yaml', JSON.stringify({ connections: { main: t.url } }));
}

/** Writes the pipeline `p`, and runs it. */
export function run(t: Trial, steps: object[] | string, options: PipelineOptions = {}): Promise<PipelineResult> {
  write(t, 'p', steps);
  return runPipeline('p', { workspace: t.folder, ...options });
}

/** A search of a table, and a loop in which its record is `r`. */
export const over = (table: string, search: object, ...steps: object[]) => [
  { search: { as: 'found', table, ...search } },
  { each: { of: 'found', as: 'r', steps } },
];

export const when = (formula: string, then: object[], otherwise?: object[]) => ({
  if: { when: formula, then, else: otherwise },
});

export const stepOf = ({ steps }: PipelineResult, label: string) => steps.find((step) => step.label === label);

export const valuesOf = (count: number, row: (id: number) => unknown) => range(count, (i) => `(${row(i + 1)})`).join();

/** Serves one text on loopback, and gives its URL. */
export async function serve(t: Trial, text: string): Promise<string> {
  const server = createServer((request, response) =>
    response.writeHead(request.url === '/in.csv' ? 200 : 404).end(text),
  );
  await new Promise<void>((listening) => server.listen(0, '127.0.0.1', listening));
  t.later(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/in.csv`;
}
