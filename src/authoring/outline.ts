import { z } from 'zod';
import { readYaml } from '../config/yaml-file.js';

const text = z.string().optional().catch(undefined);
const outlineSchema = z.object({
  label: text,
  description: text,
  sample: text,
  records: z.array(z.object({ table: text }).catch({ table: undefined })).catch([]),
});

/** The little that these commands need of a template. It asks only for valid YAML, so one with a mistake can be handled. */
export async function outlineOf(path: string, shown: string): Promise<z.output<typeof outlineSchema>> {
  return (await readYaml(path, shown, outlineSchema)).value;
}
