import { formatOf } from '../../config/schemas/source.js';
import { Workspace } from '../../config/workspace.js';
import { LadingError } from '../../core/errors.js';
import type { CompiledTemplate } from '../../mapping/compile/compiled-template.js';
import type { CompiledRecord } from '../../mapping/compile/records.js';
import { labelsOf } from '../../mapping/field-names.js';
import { generateInput } from '../../run/prepare/generated-input.js';
import { TemplateInspector } from '../../run/prepare/inspector.js';
import type { Setup } from '../../run/prepare/setup.js';
import { Input } from '../../sources/input/input.js';
import type { Table } from '../../targets/target.js';
import { failureOf } from '../result.js';
import { samplePathOf } from '../test-template.js';

export interface SampleSession {
  setup: Setup;
  /** It may have mistakes. */
  compiled: CompiledTemplate;
  /** By the records' positions in the template. One whose table is not known has none. */
  plans: (CompiledRecord | undefined)[];
  input(): Promise<Input>;
}

export const fieldNamesOf = ({ fields }: Table) => fields.flatMap((field) => [field.name, ...labelsOf(field)]);

/** Holds a template against its target and its sample, for an editor. It writes nothing, and does not reject. */
export async function withSample<T>(name: string, work: (session: SampleSession) => Promise<T>) {
  let inspection: TemplateInspector | undefined;
  let opened: Input | undefined;
  try {
    const workspace = await Workspace.open();
    inspection = new TemplateInspector(workspace, {});
    const setup = await inspection.setUp(name);
    const recipe = await inspection.compile(setup);
    const { records, source = {} } = setup.template.value;
    const names = records.map((record) => record.name ?? record.table);
    // Of two records with one name, nothing tells whose plan is whose.
    const plans = names.map((each) =>
      names.indexOf(each) === names.lastIndexOf(each) ? recipe.records.find((plan) => plan.name === each) : undefined,
    );
    const input = async () => {
      if (formatOf(source) === 'query')
        throw new LadingError('A query is not run while it is being edited. Test the template to see its rows');
      const path = await samplePathOf(name, undefined);
      opened ??= await (path ? Input.open(path) : generateInput(setup, workspace, undefined));
      return opened;
    };
    return await work({ setup, compiled: recipe, plans, input });
  } catch (error) {
    return failureOf(error);
  } finally {
    await Promise.allSettled([opened?.close(), inspection?.close()]);
  }
}
