import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** Lowest first. A folder may import only from those before it. */
const folders = [
  'base',
  'io',
  'cluster',
  'backend',
  'models',
  'stats',
  'data',
  'run',
  'losses',
  'infer',
  'evaluate',
  'report',
  'export',
  'train',
  'checks',
  'ablate',
  'labelling',
  'studies',
  'library',
  'cli',
];

const oneWayImports = folders.slice(0, -1).map((folder, level) => {
  const above = `^(\\.\\./)+(${folders.slice(level + 1).join('|')})/`;
  return {
    files: [`src/${folder}/**`],
    rules: {
      'no-console': 'error',
      'no-restricted-imports': ['error', { patterns: [{ regex: above }] }],
      // That rule does not see import().
      'no-restricted-syntax': ['error', `ImportExpression[source.value=/${above.replaceAll('/', '\\x2f')}/]`],
    },
  };
});

export default defineConfig(
  { ignores: ['dist', '.cache', 'checkpoints'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  oneWayImports,
);
