import type { Catalogue } from '../mapping/blueprint.js';
import { suggestion } from '../names.js';
import { messageOf, type Place, Stop } from '../problems.js';
import type { RecordDemands, ScriptStep, Table, Target } from '../targets/target.js';
import { quoted } from '../wording.js';

/** A target's tables, each described once. */
export class TargetCatalogue implements Catalogue {
  /** By the name that was asked for. A run puts here a table that it is going to make. */
  readonly known = new Map<string, Table>();

  constructor(readonly target: Target) {}

  async table(name: string, place: Place, isRecord: boolean): Promise<Table> {
    const found = this.known.get(name) ?? (await this.target.describe(name));
    if ('others' in found) {
      const remedy = isRecord && this.target.capabilities.makesTables ? ' To make it from the file, add --create' : '';
      throw new Stop([
        { ...place, message: `There is no table ${quoted(name)}.${suggestion(name, found.others)}${remedy}` },
      ]);
    }
    this.known.set(name, found);
    return found;
  }

  urnObstacle(table: Table): string | undefined {
    return this.target.urnObstacle(table);
  }

  obstacles(demands: RecordDemands): { setting: string; message: string }[] {
    return this.target.obstacles?.(demands) ?? [];
  }

  readScript(sql: string): ScriptStep[] {
    return this.target.readScript(sql);
  }
}

export function explain(error: unknown, target: Target | undefined, isMidway = false): Stop {
  if (error instanceof Stop) return error;
  return new Stop(target?.explain(error, isMidway) ?? `The run stopped: ${messageOf(error)}`);
}
