// What a driver does where a framework is not as it was tested. These states cannot be had with the installed releases.
import { run } from 'agent-matchers';
import { describe, expect, test, vi } from 'vitest';
import { LazyHooks } from '../../src/drivers/kit/lazy-hooks.ts';
import { PrivateApi } from '../../src/drivers/kit/private-api.ts';
import { installedVersion } from '../../src/support/locate.ts';

const version = installedVersion('zod');
const release = version.split('.').slice(0, 2).join('.');

describe('PrivateApi', () => {
  const api = new PrivateApi('zod', ['1.0', '2.0'], { parse: 'reads a value', check: 'checks it' });

  test('a release is untested unless its major and minor are listed, or it is not installed', () => {
    const isUntested = (name, ...tested) => new PrivateApi(name, tested, {}).isUntested;
    expect([isUntested('zod', '1.0', release), isUntested('not-installed', '1.0')]).toEqual([false, false]);
    expect([isUntested('zod', '1.0'), isUntested('zod', release.slice(0, -1))]).toEqual([true, true]);
  });

  test('versions compare by their numbers, and the gap of a newer release names the newest tested one', () => {
    const [major] = version.split('.');
    expect([api.isBefore(`${major}.100`), api.isBefore(release), api.isBefore('1.100')]).toEqual([true, false, false]);
    expect(api.tooOld('is slow', '1.0')).toMatch(
      /gap is 1\.0\. The newest that agent-matchers is tested with is 2\.0\.$/,
    );
    expect(new PrivateApi('zod', ['100.0'], {}).tooOld('is slow', '99.0')).toMatch(/gap is 99\.0\.$/);
  });

  test('a missing member is named, with the versions that work', () => {
    api.require(Object.create({ parse: undefined }), 'parse');
    expect(() => api.require({ parse() {} }, 'parse', 'check')).toThrow(
      `Cannot trace zod ${version}. It has no "check", which checks it.\n` +
        'agent-matchers is tested with zod 1.0 and 2.0. Install such a version, or a newer agent-matchers.',
    );
    expect(() => api.require(undefined, 'parse')).toThrow('It has no "parse"');
    expect(() => new PrivateApi('not-installed', [], {}).mismatch('It broke.')).toThrow(
      'of an unknown version. It broke.',
    );
  });

  test('a mismatch rejects the run, although the framework catches it', async () => {
    const team = () => (async () => api.mismatch('It broke.'))().catch(() => 'Swallowed.');
    await expect(run(team, 'Go')).rejects.toThrow('It broke.');
  });
});

describe('LazyHooks', () => {
  function hooksFor({ isInstalled = true, isUntested = false, isLoaded = false, wasTried = false, isLeftToApp }) {
    const peer = { hook: vi.fn(), wasTried };
    const packages = ['not-installed', ...(isInstalled ? ['zod'] : [])];
    const signs = { packages, isLoaded: () => isLoaded, loadKey: 'test.framework', entries: [], isLeftToApp };
    return [new LazyHooks(peer, { name: 'zod', isUntested }, signs), peer];
  }

  test.each([
    ['the app has loaded it', { isLoaded: true, isInstalled: false }, false, 1],
    ["the team is the app's own code, which has not imported it", {}, true, 0],
    ['its release may set another mark', { isUntested: true }, false, 1],
    ['only the app may load it', { isUntested: true, isLeftToApp: true }, true, 0],
    ['nothing suggests that the team uses it', {}, false, 0],
    ['it is not installed', { isInstalled: false }, true, 0],
  ])('a framework is loaded only if it may run: %s', (_name, state, isOpaque, times) => {
    const [hooks, peer] = hooksFor(state);
    hooks.install(isOpaque);
    expect(peer.hook).toHaveBeenCalledTimes(times);
  });

  test('only a framework that was loaded without its hooks is an error', () => {
    hooksFor({})[0].checkInstalled();
    hooksFor({ isLoaded: true, wasTried: true })[0].checkInstalled();
    expect(() => hooksFor({ isLoaded: true })[0].checkInstalled()).toThrow(
      'not-installed was first imported during the run, too late to trace its agents',
    );
  });
});
