// Every kind of target. Each loads on first use, so that a run pays only for its own driver.
import { isPostgresUrl } from '../config/postgres-url.js';
import type { ServiceSettings, SettingsOf } from '../config/schemas/service.js';
import type { Session as ServiceSession } from './services/client.js';
import type { Service } from './services/service.js';
import type { Session } from './sql/session.js';
import type { ConnectOptions } from './target.js';

interface Database {
  /** The scheme under which the history stores its addresses, so it never changes. */
  name: string;
  matches(url: string): boolean;
  /** Absent for a database that is a file. */
  defaultPort?: number;
  load(): Promise<{ connect(url: string, options: ConnectOptions): Promise<Session> }>;
}

const DATABASES: Database[] = [
  {
    name: 'postgres',
    matches: isPostgresUrl,
    defaultPort: 5432,
    load: () => import('./sql/dialects/postgres/connect.js'),
  },
  {
    name: 'mysql',
    // Rails, Django and SQLAlchemy name their driver in the scheme, as in `mysql2:` and `mysql+pymysql:`.
    matches: (url) => /^(?:mysql|mysql2|mysqlgis|mysql-connector|trilogy|mariadb)(?:\+\w+)?:/i.test(url),
    defaultPort: 3306,
    load: () => import('./sql/dialects/mysql/connect.js'),
  },
  {
    name: 'sqlite',
    matches: (url) => /^sqlite:/i.test(url),
    load: () => import('./sql/dialects/sqlite/connect.js'),
  },
];

export const databaseOf = (url: string) => DATABASES.find(({ matches }) => matches(url));

/** The start of each database's URLs, for messages. */
export const DATABASE_SCHEMES = DATABASES.map(({ name, defaultPort }) => (defaultPort ? `${name}://` : `${name}:`));

type ServiceType = ServiceSettings['type'];
type ServiceClass<Type> = new (settings: SettingsOf<Type>, session: ServiceSession, folder: string) => Service;

/** By the `type` of a connection's settings, which is also the scheme of its URL. */
const SERVICES: { [Type in ServiceType]: () => Promise<ServiceClass<Type>> } = {
  quickbase: async () => (await import('./services/quickbase/service.js')).Quickbase,
  salesforce: async () => (await import('./services/salesforce/service.js')).Salesforce,
  marketo: async () => (await import('./services/marketo/service.js')).Marketo,
};

export const loadService = <Type extends ServiceType>(type: Type): Promise<ServiceClass<Type>> => SERVICES[type]();
