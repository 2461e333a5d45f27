#!/usr/bin/env node
import { runCommand } from './exit.js';
import { program } from './program.js';

await runCommand(() => program.parseAsync());
