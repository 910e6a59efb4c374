import { serviceAddress, settingsOf } from '../../config/schemas/service.js';
import { loadService } from '../registry.js';
import type { ConnectOptions } from '../target.js';
import type { Session } from './client.js';

import { type SchemaCache, ServiceTarget } from './target.js';

/** It sends nothing yet: the first request signs in. */
export async function connectService(url: string, { folder, shared }: ConnectOptions): Promise<ServiceTarget> {
  const memory = (shared?.get(url) ?? { recentCalls: [], tables: new Map(), references: new Map() }) as Session &
    SchemaCache;
  shared?.set(url, memory);
  const settings = settingsOf(url);
  const address = [serviceAddress(url), settings.type === 'quickbase' && settings.url].join();
  const Service = await loadService(settings.type);
  return new ServiceTarget(new Service(settings, memory, folder), address, memory);
}
