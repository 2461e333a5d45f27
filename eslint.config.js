import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** Lowest first. A folder may import only from its own layer and those before it. */
const layers = [
  ['backend', 'table'],
  ['models', 'data', 'stats'],
  ['run'],
  ['infer', 'report'],
  ['train', 'export', 'baselines'],
  ['ablate', 'doctor', 'studies'],
  ['cli'],
];

const oneWayImports = layers.slice(0, -1).map((folders, level) => ({
  files: folders.map((folder) => `src/${folder}/**`),
  rules: {
    'no-console': 'error',
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          {
            regex: `^(\\.\\./)+(${layers
              .slice(level + 1)
              .flat()
              .join('|')})/`,
          },
        ],
      },
    ],
  },
}));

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
