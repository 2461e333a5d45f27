# A GitHub Actions workflow that trains, gates, exports and verifies. Copy it to .github/workflows/ in a
# repository that has bert-dca among its dependencies and labelled rows in data/labelled.csv.
name: Release the model
on:
  push:
    tags: ['model-v*']
permissions:
  contents: read
env:
  # The runners have no GPU, so ONNX Runtime's CUDA files are not needed.
  ONNXRUNTIME_NODE_INSTALL: skip
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/bert-dca
            ~/.cache/huggingface
          key: bert-dca-${{ hashFiles('package-lock.json') }}
      - run: npm ci
      - run: npx bert-dca data split data/labelled.csv --out parts
      - run: npx bert-dca train --data parts/train.jsonl --validation parts/validation.jsonl --out run --json
      # Under the gate this exits with 3, and there is no bundle to upload.
      - run: npx bert-dca export run --out bundle --data parts/test.jsonl --min-f1 0.85 --json
      - uses: actions/upload-artifact@v4
        with: { name: bundle, path: bundle }

  # On another machine, which has only the bundle and never sets libtorch up.
  verify:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22 }
      - uses: actions/download-artifact@v4
        with: { name: bundle, path: bundle }
      - run: npm ci
      - run: npx bert-dca verify bundle --json
