import { resolve } from 'node:path';
import { expectedColumns, type Recipe, recipeOf } from '../mapping/recipe.js';
import { Stop } from '../problems.js';
import { equip } from '../rows/equip.js';
import { Input } from '../sources/input.js';
import { openSource } from '../sources/open.js';
import type { Columns } from '../sources/source.js';
import { connect } from '../targets/connect.js';
import { loadTemplate } from '../template/load.js';
import type { Workspace } from '../workspace/workspace.js';
import { explain, TargetCatalogue } from './catalogue.js';
import type { ImportOptions } from './options.js';
import { surroundingsOf } from './origin.js';
import { type Setup, setUp } from './setup.js';

/** Holds templates up against their targets with no file to import. Each target is connected to once. */
export class Inspection {
  readonly #catalogues = new Map<string, Promise<TargetCatalogue>>();

  constructor(
    readonly workspace: Workspace,
    readonly options: ImportOptions,
  ) {}

  async setUp(name: string): Promise<Setup> {
    return setUp(this.workspace, await loadTemplate(this.workspace, name), this.options);
  }

  catalogueOf({ connection: { url, folder, embedded }, lockTimeout }: Setup): Promise<TargetCatalogue> {
    const id = `${folder} ${url}`;
    const opening =
      this.#catalogues.get(id) ??
      connect(url, { folder, intent: 'plan', create: embedded, lockTimeout: lockTimeout.ms }).then(
        (target) => new TargetCatalogue(target),
      );
    this.#catalogues.set(id, opening);
    return opening;
  }

  async recipeOf(setup: Setup): Promise<Recipe> {
    const { template, parameters } = setup;
    let catalogue: TargetCatalogue | undefined;
    try {
      catalogue = await this.catalogueOf(setup);
      const recipe = await recipeOf(template, parameters, catalogue, true);
      await equip(recipe, template, this.workspace, catalogue.target);
      return recipe;
    } catch (error) {
      const place = template.locate(['connection']);
      throw new Stop(explain(error, catalogue?.target).problems.map((problem) => ({ ...place, ...problem })));
    }
  }

  /** The columns of a template's sample, if it has one. */
  async sampleColumns(setup: Setup, recipe: Recipe): Promise<Columns | undefined> {
    const { value, folder } = setup.template;
    if (value.sample === undefined) return undefined;
    const input = await Input.open(resolve(folder, value.sample));
    try {
      return await openSource(input, value.source, surroundingsOf(setup, expectedColumns(recipe)));
    } finally {
      await input.close();
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#catalogues.values()].map(async (opening) => (await opening).target.close()));
  }
}
