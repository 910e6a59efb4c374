// Loaded with --import, it makes a process and its children seem to be on another machine.
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';

os.hostname = () => process.env.TEST_HOSTNAME;
syncBuiltinESMExports();
