import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { root } from '../../setup/shell.mjs';
import { buildStandIn } from '../../test-support/native.mjs';

export const canBuildStandIn = process.platform === 'linux' && existsSync('/usr/include/Block.h');

export const buildMetalStandIn = (sanitizer) =>
  buildStandIn('metal-stand-in.node', {
    sources: ['foundation', 'metal', 'program'].map((name) => `tooling/stand-ins/metal/${name}.mm`),
    flags: ['-isystem', join(root, 'node_modules/node-api-headers/include')],
    linkFlags: ['-lobjc', '-lBlocksRuntime', '-Wl,-z,nodelete'],
    sanitizer,
  });
