import { type ServiceSettings, serviceAddress, settingsOf } from '../../config/schemas/service.js';
import type { ConnectOptions } from '../target.js';
import type { Session } from './client.js';
import type { Service } from './service.js';
import { type SchemaCache, ServiceTarget } from './target.js';

async function serviceFor(settings: ServiceSettings, session: Session, folder: string): Promise<Service> {
  switch (settings.type) {
    case 'quickbase':
      return new (await import('./quickbase/service.js')).Quickbase(settings, session);
    case 'salesforce':
      return new (await import('./salesforce/service.js')).Salesforce(settings, session, folder);
    case 'marketo':
      return new (await import('./marketo/service.js')).Marketo(settings, session);
  }
}

/** It sends nothing yet: the first request signs in. */
export async function connectService(url: string, { folder, shared }: ConnectOptions): Promise<ServiceTarget> {
  const memory = (shared?.get(url) ?? { recentCalls: [], tables: new Map(), references: new Map() }) as Session &
    SchemaCache;
  shared?.set(url, memory);
  const settings = settingsOf(url);
  const address = [serviceAddress(url), settings.type === 'quickbase' && settings.url].join();
  return new ServiceTarget(await serviceFor(settings, memory, folder), address, memory);
}
