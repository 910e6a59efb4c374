// Requests go only to servers that these tests start. The ranges are tested as a function, with no request.
import { expect, test } from 'vitest';
import { isAllowedHost, isPrivateAddress } from '../../src/core/private-addresses.js';
import { configure, furnish, serving, site } from '../support/serving.js';
import { csv, on, said } from '../support/trial.js';

test('addresses that are not globally reachable are private, however they are written', () => {
  const reserved = `0.0.0.0 10.0.0.1 100.64.0.1 127.8.9.1 169.254.0.1 172.16.0.1 172.31.255.255 192.168.1.1 198.18.0.1 224.0.0.1 255.255.255.255
    :: ::1 ::127.0.0.1 ::ffff:10.0.0.1 ::ffff:7f00:1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1::1 fc00::1 fd12::1 fe80::1 fe80::1%eth0 ff02::1 nonsense`;
  const global =
    '9.255.255.255 11.0.0.0 100.128.0.1 172.32.0.1 223.255.255.1 2606:4700::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1';
  expect(reserved.split(/\s+/).filter((address) => !isPrivateAddress(address))).toEqual([]);
  expect(global.split(' ').filter(isPrivateAddress)).toEqual([]);
});

test('a host is allowed by its whole name, and by its port if one is listed', () => {
  const allows = (url: string) => isAllowedHost(['Files.example', 'ports.example:443', '::1'], new URL(url));
  expect(['http://files.example:81/a', 'https://ports.example', 'http://[::1]:8'].map(allows)).toEqual([
    true,
    true,
    true,
  ]);
  expect(['http://a.files.example', 'http://files.example@other.example', 'http://ports.example'].map(allows)).toEqual([
    false,
    false,
    false,
  ]);
});

on(
  'sqlite',
  'a URL from a request reaches a private address only if its host is allowed, after a redirect too',
  async (t) => {
    const inner = await site(t, (_, response) => response.end(csv('n', '1')));
    const outer = await site(t, (_, response) =>
      response.writeHead(302, { location: `http://${inner.host}/a.csv` }).end(),
    );
    await furnish(t, { allowHosts: [outer.host] });
    t.file('pipelines/get.yaml', 'steps: [{import: {from: {from: trigger.url}, template: log}}]');
    const { ask } = await serving(t);
    const fetched = (host: string) => ask(`POST /api/imports?template=log&url=http://${host}/a.csv`);
    const refused = { code: 422, errors: [said(/is a private address.*allowHosts/)] };

    for (const host of [inner.host, inner.host.replace('127.0.0.1', 'localhost'), outer.host])
      expect(await fetched(host)).toMatchObject(refused);
    expect(await ask('POST /api/pipelines/get/runs', { json: { url: `http://${inner.host}/a.csv` } })).toMatchObject(
      refused,
    );
    expect([outer.requests, inner.requests]).toEqual([1, 0]);
    configure(t, { allowHosts: ['127.0.0.1'] });
    expect(await fetched(outer.host)).toMatchObject({ code: 200 });
    await t.has('SELECT n FROM log', '1');
  },
);
