#!/usr/bin/env node
// Runs the program that npm installed for this computer. A daemon or a start at login runs it without Node.
'use strict';
const { spawn } = require('node:child_process');
const { signals } = require('node:os').constants;
const { isatty } = require('node:tty');

const platform = `${require('./package.json').name}-${process.platform}-${process.arch}`;
const windows = process.platform === 'win32';
// On macOS, notifications have buttons only from inside the app.
const folder = process.platform === 'darwin' ? 'Linco Tray.app/Contents/MacOS' : 'bin';
const args = process.argv.slice(2);

/** @param {string} why @returns {never} */
function fail(why) {
  console.error(why);
  process.exit(1);
}

/** @returns {string} */
function find() {
  try {
    return require.resolve(`${platform}/${folder}/linco-tray${windows ? '.exe' : ''}`);
  } catch {
    return fail(`${platform} is not installed. Install again without --omit=optional, or build linco-tray from source.`);
  }
}

const program = find();
// From Node 22.15 on, Node need not stay in memory.
if (!windows && process.execve) process.execve(program, [program, ...args], process.env);

const child = spawn(program, args, { stdio: 'inherit' });
// The terminal sends Ctrl+C to both of us, and the program takes a second one to mean "at once".
process.on('SIGINT', () => isatty(0) || child.kill('SIGINT'));
for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
child.on('error', (error) => fail(`Cannot run ${program}: ${error.message}`));
child.on('exit', (code, signal) => process.exit(code ?? 128 + signals[signal]));
