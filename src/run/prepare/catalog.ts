import { type Issue, LadingError, type Location, messageOf } from '../../core/errors.js';
import { at } from '../../core/lists.js';
import { suggestion } from '../../core/names.js';
import { quoted } from '../../core/wording.js';
import type { BoundTemplate } from '../../mapping/bind/bound-template.js';
import type { TableCatalog } from '../../mapping/compile/records.js';
import type { RecordRequirements, ScriptStep, Table, Target } from '../../targets/target.js';

/** A target's tables, each described once. */
export class TargetCatalog implements TableCatalog {
  /** By the name that was asked for. A run puts here a table that it is going to make. */
  readonly known = new Map<string, Table>();

  constructor(readonly target: Target) {}

  async table(name: string, place: Location, isRecord: boolean): Promise<Table> {
    const found = this.known.get(name) ?? (await this.target.describe(name));
    if ('others' in found) {
      const remedy = isRecord && this.target.capabilities.makesTables ? ' To make it from the file, add --create' : '';
      throw new LadingError([
        { ...place, message: `There is no table ${quoted(name)}.${suggestion(name, found.others)}${remedy}` },
      ]);
    }
    this.known.set(name, found);
    return found;
  }

  urnObstacle(table: Table): string | undefined {
    return this.target.whyNoUrns(table);
  }

  /** A key that is written has been put to the target already. A table's own is known only once the template is fitted. */
  keyErrors({ records, compiled: recipe }: BoundTemplate): Issue[] {
    return records.flatMap(({ table, fields, key: positions }, i) => {
      const key = positions.map((position) => at(fields, position).field);
      const obstacles = this.obstacles({ table, key, lookups: [], where: false });
      return obstacles.map(({ message }) => ({ ...recipe.records[i]?.locate([]), message }));
    });
  }

  obstacles(demands: RecordRequirements): { setting: string; message: string }[] {
    return this.target.unsupportedSettings?.(demands) ?? [];
  }

  parseScript(sql: string): ScriptStep[] {
    return this.target.parseScript(sql);
  }
}

export function toLadingError(error: unknown, target: Target | undefined, isMidway = false): LadingError {
  if (error instanceof LadingError) return error;
  return target?.translateError(error, isMidway) ?? new LadingError(`The run stopped: ${messageOf(error)}`);
}
