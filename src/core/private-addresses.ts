// Which addresses a URL from a request or a row may not lead to.
import { BlockList, isIP } from 'node:net';

/** What the IANA special-purpose registries do not list as globally reachable, and multicast. */
const RESERVED_V4 = [
  '0.0.0.0/8',
  '10.0.0.0/8',
  '100.64.0.0/10',
  '127.0.0.0/8',
  '169.254.0.0/16',
  '172.16.0.0/12',
  '192.0.0.0/24',
  '192.0.2.0/24',
  '192.88.99.0/24',
  '192.168.0.0/16',
  '198.18.0.0/15',
  '198.51.100.0/24',
  '203.0.113.0/24',
  '224.0.0.0/3',
];
const RESERVED_V6 = ['2001::/23', '2001:db8::/32', '2002::/16', '3fff::/20'];
/** Global unicast, and the two forms that carry an IPv4 address, which is judged as itself. */
const USABLE_V6 = ['2000::/3', '::ffff:0:0/96', '64:ff9b::/96'];

function listOf(ranges: string[]): BlockList {
  const list = new BlockList();
  for (const [address = '', bits] of ranges.map((range) => range.split('/')))
    list.addSubnet(address, Number(bits), isIP(address) === 4 ? 'ipv4' : 'ipv6');
  return list;
}

const translated = (range: string) => `64:ff9b::${range.replace(/\d+$/, (bits) => String(96 + Number(bits)))}`;
const reserved = listOf([...RESERVED_V4, ...RESERVED_V4.map(translated), ...RESERVED_V6]);
const usable = listOf(USABLE_V6);

/** What is not an address at all counts as private. */
export function isPrivateAddress(address: string): boolean {
  if (isIP(address) === 4) return reserved.check(address, 'ipv4');
  return isIP(address) !== 6 || !usable.check(address, 'ipv6') || reserved.check(address, 'ipv6');
}

/** An entry is a host, or `host:port`. Names are compared, not what they resolve to. */
export function isAllowedHost(allowHosts: readonly string[], { hostname, port, protocol }: URL): boolean {
  const withPort = `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
  return allowHosts.some((entry) =>
    [hostname, withPort].includes((isIP(entry) === 6 ? `[${entry}]` : entry).toLowerCase()),
  );
}
